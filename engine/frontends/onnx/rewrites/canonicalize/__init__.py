"""Rewrites that make a graph smaller."""
