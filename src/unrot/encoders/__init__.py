"""Small embedded models that turn text into vectors and scores."""
