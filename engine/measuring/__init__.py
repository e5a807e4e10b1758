"""Times builds against each other and against the source framework."""
