"""The report on some captures."""
