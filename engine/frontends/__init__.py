"""One folder for each kind of model. The rest of the engine sees only a `Frontend`."""
