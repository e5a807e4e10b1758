"""Numerical formulas that the front ends share. They import no framework and no compiler."""
