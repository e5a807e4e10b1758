"""Kernels as MLIR vector code, for the shapes at hand. IREE compiles them."""
