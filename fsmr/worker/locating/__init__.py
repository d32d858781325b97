"""Says where a part of a row was written: first the record that it came from, then the field."""
