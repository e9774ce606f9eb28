"""Results for people: terminal, HTML, charts and CSV."""
