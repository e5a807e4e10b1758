"""Numerical formulas that the front ends share. They know no framework and no compiler."""
