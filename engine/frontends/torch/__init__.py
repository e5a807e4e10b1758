"""PyTorch's `.pt2` archives."""
