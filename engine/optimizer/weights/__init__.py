"""Packs and compresses weights."""
