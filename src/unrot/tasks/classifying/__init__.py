"""What the `classify` and `monitor` tasks are made of."""
