"""The expression language of rules and derived facts. It knows only names and arrays."""
