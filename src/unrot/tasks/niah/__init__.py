"""The four tasks of needle-in-a-haystack 2, whose prompts are built as it builds them."""
