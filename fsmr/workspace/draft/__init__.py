"""Edits that are not saved yet: their steps, how they are kept, and the inputs that people give them in."""
