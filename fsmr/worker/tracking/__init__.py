"""Finds out what plugin code depends on, by watching it run."""
