"""The release number."""

__version__ = "0.1.0"
BUNDLE_FORMAT = "frx-run"
BUNDLE_VERSION = 1
