"""Frozen value types and vocabularies."""
