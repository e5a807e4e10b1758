"""Reads models and runs single steps. Apart from `diagnostics`, only workers import these."""
