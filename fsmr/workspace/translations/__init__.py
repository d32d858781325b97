"""Translations on their way out to a translator and back, and the keeping of their lock."""
