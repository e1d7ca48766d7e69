"""Measures a program: once, in the background, or over the settings of a sweep."""
