"""Set two reports against each other, and decide the gate of `frx check`."""
