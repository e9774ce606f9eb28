"""What a model is asked, and how its replies are scored."""
