"""The worker's side of a build: IREE's session, other wheels' MLIR, and what steps share."""
