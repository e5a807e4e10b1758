"""Chooses and writes the kernels of a module in Linalg, whatever format it came from."""
