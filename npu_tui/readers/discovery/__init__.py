"""Finds captures: what each file is, and which files belong together."""
