"""Agent logs, read and audited."""
