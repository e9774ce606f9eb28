"""What the public benchmarks share: their metrics, their sizing and our generators."""
