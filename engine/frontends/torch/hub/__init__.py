"""Models of the `transformers` library: a configuration and weights, with no graph."""
