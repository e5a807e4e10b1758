"""The panels of a tab, grouped by what the user sees."""
