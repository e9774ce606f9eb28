"""Public data sets: where the user's copy is, and what its rows hold."""
