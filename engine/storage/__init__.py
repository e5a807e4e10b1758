"""The cache, files that are written whole or not at all, and limits on what is read."""
