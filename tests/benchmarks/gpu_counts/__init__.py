"""Counts what a build does on a GPU, from its code and its launches. It needs no GPU."""
