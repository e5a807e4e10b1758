"""Rewrites of the StableHLO ops that IREE lacks or gets wrong. For workers."""
