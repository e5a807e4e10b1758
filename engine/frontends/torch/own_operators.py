"""The names of the operators that an import makes, and that reading it replaces."""

HELD_WEIGHTS = "passbench.weights"
CACHED_ATTENTION = "passbench::cached_attention"
