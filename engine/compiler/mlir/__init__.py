"""Reads and changes MLIR modules, whatever format they came from."""
