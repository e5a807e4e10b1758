"""One generator of models for each format. Only a worker may load them."""
