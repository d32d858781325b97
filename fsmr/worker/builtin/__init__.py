"""The mappers, reducers and checks that a config can name without writing code."""
