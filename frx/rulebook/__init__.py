"""Rulebooks and GPU specifications: strict loading, layering and lint."""
