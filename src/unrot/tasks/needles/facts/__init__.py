"""The facts that the needle tasks hide."""
