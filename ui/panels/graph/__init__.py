"""The graph of a step's IR, which is the other face of a pane of IR."""
