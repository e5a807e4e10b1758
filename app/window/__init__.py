"""Puts the window and its tabs together."""
