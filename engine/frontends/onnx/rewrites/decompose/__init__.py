"""Rewrites what IREE lacks, or gets wrong, into what it handles."""
