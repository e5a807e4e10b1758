"""The kernels and their code."""
