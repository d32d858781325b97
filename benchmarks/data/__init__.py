"""Seeded generators of input in the shape of real game data."""
