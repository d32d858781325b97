"""Checks of rows and files. Each is a mapper of a hidden job, so it is incremental as any job is."""
