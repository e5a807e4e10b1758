"""Rewrites of ONNX graphs: the passes of the fixed-point transform. Only workers load them."""
