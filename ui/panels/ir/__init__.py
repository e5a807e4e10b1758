"""IR and its diffs."""
