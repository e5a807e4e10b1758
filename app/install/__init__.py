"""Menu entries for each system, and the libraries that the window needs."""
