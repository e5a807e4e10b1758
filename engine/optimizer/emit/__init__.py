"""The builder that kernels are written with, and what wraps one as an executable."""
