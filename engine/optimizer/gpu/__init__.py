"""The ways in which a GPU can compute each kind of layer."""
