"""Join, derive, detect, reconcile and rank. It imports no source, and names no rule and no metric."""
