"""Reads the source of a kernel. Nothing is run."""
