"""Generates text with a compiled language model, and times that."""
