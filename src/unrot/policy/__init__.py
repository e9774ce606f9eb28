"""A measured fix, as a file to ship."""
