"""JSON, JSON5 and JSON lines."""
