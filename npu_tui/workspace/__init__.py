"""Saved runs, the baseline and their recipes."""
