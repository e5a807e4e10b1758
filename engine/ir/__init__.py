"""Reading and comparing IR text."""
