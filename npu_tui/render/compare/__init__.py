"""A comparison of two runs."""
