"""The ways in which a CPU can compute each kind of layer."""
