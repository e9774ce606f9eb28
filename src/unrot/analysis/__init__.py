"""Pure functions over stored trials."""
