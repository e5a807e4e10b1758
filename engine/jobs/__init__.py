"""Background threads, and the worker processes that they drive."""
