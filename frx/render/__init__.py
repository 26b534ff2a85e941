"""Reports as text, JSON and CSV. The only importer of jinja2."""
