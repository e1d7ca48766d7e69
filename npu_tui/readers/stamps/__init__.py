"""Ascend C time stamps."""
