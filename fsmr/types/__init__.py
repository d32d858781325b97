"""Declared types: their model, and the readers and checks that are compiled from it."""
