"""Values only: recipes, steps, edits, flags, and their files."""
