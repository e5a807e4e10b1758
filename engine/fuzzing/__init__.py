"""Generates models, builds them with a recipe, and reduces those that come out wrong."""
