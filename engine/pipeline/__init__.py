"""From a Model and a Recipe to a Pipeline."""
