"""Writes a capture for other tools."""
