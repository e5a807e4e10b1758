"""How much memory a build needs, and what the bytes of its files are. It runs none of it."""
