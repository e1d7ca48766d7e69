"""Reads Triton and TileLang."""
