"""Writes CPU kernels as MLIR vector code, for the shapes at hand. IREE compiles them."""
