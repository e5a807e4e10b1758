"""The kernels of a build: what they are, where the time goes, and how they become code."""
