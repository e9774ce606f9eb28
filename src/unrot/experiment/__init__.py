"""Planning, running and storing trials."""
