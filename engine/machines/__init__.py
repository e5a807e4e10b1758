"""Where a compiled module is run, timed and profiled."""
