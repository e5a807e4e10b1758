"""Values only: what is known of a model, and the arrays that it takes."""
