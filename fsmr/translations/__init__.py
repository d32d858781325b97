"""What a string table means beyond its rows: plurals, placeholders, and stale translations."""
