"""Parse PTX, and walk the lanes of a few blocks through it."""
