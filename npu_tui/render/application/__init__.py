"""A whole application's run."""
