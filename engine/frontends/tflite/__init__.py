"""TFLite's FlatBuffers."""
