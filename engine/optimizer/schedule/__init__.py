"""The ways to compute a layer, what each costs, and the choice among them."""
