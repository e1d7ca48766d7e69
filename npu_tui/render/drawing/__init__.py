"""Colours, glyphs, lanes and still pictures."""
