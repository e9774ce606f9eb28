"""One adapter per provider, with limits and prices."""
