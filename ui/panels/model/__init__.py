"""The model's source nodes."""
