"""`python -m frx`."""

from frx.cli import run

run()
