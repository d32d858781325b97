"""Finds the name that a mistyped one was meant to be."""

from collections.abc import Iterable


def did_you_mean(word: str, choices: Iterable[str]) -> str | None:
    """A hint that names the nearest choice, or None when none is near."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    match = process.extractOne(
        word, list(choices), scorer=OSA.normalized_similarity, processor=str.lower, score_cutoff=0.6
    )
    return f'Did you mean "{match[0]}"?' if match else None
