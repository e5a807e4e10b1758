"""Linalg, read as tensors, views and layers. It knows no target."""
