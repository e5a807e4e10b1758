"""ONNX: its reader, its transform and its import."""
