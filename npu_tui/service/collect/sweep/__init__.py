"""A sweep: one collection for each setting, ranked as Results ranks any runs."""
