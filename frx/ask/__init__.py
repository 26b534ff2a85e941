"""Ask a language model at the endpoint that the user configured, and check what it says."""
