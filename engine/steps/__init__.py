"""Reads models and runs single steps.

Only workers import these, apart from `diagnostics` and `stand_ins`, which load no compiler.
"""
