"""Writes the part of the manual that comes from the program's own tables."""
