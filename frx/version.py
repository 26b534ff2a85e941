"""The release number."""

__version__ = "0.1.0"
BUNDLE_FORMAT, BUNDLE_VERSION = "frx-run", 1
