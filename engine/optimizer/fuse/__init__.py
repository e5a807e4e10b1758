"""Joins elementwise ops to the layer before them."""
