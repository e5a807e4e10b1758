"""One file for each kind of layer, which finds it in the graph."""
