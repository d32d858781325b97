"""The second stage of word_frequency.yaml."""


def commonest_first(row):
    # A table is in the order of its keys, so the negated count does the sorting.
    yield -row.value, {"count": row.value, "line": row.key}
