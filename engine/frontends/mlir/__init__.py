"""MLIR text and bytecode."""
