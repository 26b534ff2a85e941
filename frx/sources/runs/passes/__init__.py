"""From GPU and host events to facts: steps, idle time by cause, collectives."""
