"""Nsight Compute output in each of its dialects."""
