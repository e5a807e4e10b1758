"""Passbench's own passes on MLIR, and the value that describes any pass of its own."""
