"""From judged facts to the one document that every output is rendered from."""
