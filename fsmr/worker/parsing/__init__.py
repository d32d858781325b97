"""Files as parsed data: read once, cached, and kept apart between jobs."""
