"""Narrows a fault down: to an edit, a node and a step, and to a small model."""
