"""Searches for the fastest recipe that still gives the right numbers."""
