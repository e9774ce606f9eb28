"""Ways of managing context."""
