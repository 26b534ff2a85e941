"""Derive, detect, reconcile and rank. It names no rule and no metric."""
