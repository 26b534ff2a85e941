"""Time two versions against each other, after checking that they give the same answer."""
