"""Rewrites of Torch ops that IREE lacks or gets wrong. Each is a function in PyTorch."""
