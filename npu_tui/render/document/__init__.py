"""One tree of blocks for every readable output, and a writer for each format."""
