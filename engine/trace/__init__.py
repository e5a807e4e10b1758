"""From a Pipeline to a Trace and a compiled module."""
