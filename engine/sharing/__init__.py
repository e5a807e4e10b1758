"""What is handed on to other people: a step as a lit test, and a build as a report."""
