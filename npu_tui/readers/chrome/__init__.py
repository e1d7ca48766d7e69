"""Chrome trace JSON, whatever wrote it, decoded in chunks into columns."""
