"""Rewrites of ONNX graphs: the passes of the fixed-point transform. Only workers load them."""

from passbench.engine.frontends.onnx.rewrites.loading import load_onnx_ir

load_onnx_ir()
