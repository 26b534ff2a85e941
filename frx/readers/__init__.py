"""One reader per file format. A reader gives observations, and never a verdict."""
