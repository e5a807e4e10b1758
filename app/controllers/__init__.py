"""Each connects some of a tab's widgets to the engine."""
