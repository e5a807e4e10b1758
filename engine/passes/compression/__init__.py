"""The parts of `compress-weights`."""
