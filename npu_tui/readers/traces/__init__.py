"""Loads traces into lanes, through the cache."""
