"""Sorted runs on disk, and their merging."""
