"""Modules that are compiled already: what a `.vmfb` holds, and whether it can run here."""
