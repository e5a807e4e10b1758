"""The state of a tab, without Qt."""
