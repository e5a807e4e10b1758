"""Entry points, and the wiring between the engine and the widgets."""
