"""Runs, their plots, and Tune."""
