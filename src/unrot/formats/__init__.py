"""Readers for other people's files."""
