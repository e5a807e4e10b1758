"""The steps of a log or a trace folder."""
