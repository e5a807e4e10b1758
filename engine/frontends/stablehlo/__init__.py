"""JAX's exports, and StableHLO in any MLIR file."""
