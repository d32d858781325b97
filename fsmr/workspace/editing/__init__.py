"""The requests that set fields, and add and remove rows, in the files that people wrote."""
