"""One package per kind of evidence. Each recognises and reads its files, and never gives a verdict."""
