"""Readers of timelines, telemetry and run bundles."""
