"""The write transaction of a build, and the bookkeeping that it commits with the tables."""
