"""`python -m frx`."""

from frx.cli import main

raise SystemExit(main())
