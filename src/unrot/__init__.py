"""Measure how long a context a language model can be trusted with, then fix it."""
