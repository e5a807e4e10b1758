"""Compares a compiled model with its source, and explains failures."""
