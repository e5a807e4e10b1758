"""From a compiled module to its outputs and latency."""
