"""The fact table: scopes, units, origins and missing values. It knows no vendor and no rule."""
