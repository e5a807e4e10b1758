"""Rewrites of ONNX graphs: the passes of the fixed-point transform. Only workers load them."""

from passbench.engine.rewrites.loading import load_onnx_ir

load_onnx_ir()
