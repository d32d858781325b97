"""The store: its keys, its values, and the reader that a game uses."""
