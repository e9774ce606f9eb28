"""Other tools' results, read as trials."""
