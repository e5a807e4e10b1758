"""Discovers the compiler's steps, and puts together the pipeline for a model."""
