"""Runs tasks: everything that parses a file or calls a plugin."""
