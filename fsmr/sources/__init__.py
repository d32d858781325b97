"""The files that a build reads: which there are, what each is for, and whether it changed."""
