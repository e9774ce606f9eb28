"""Run and model YAML, which includes all of needle-in-a-haystack 2's."""
