"""Public benchmarks, with their metrics and our generators."""
