"""The numbered views."""
