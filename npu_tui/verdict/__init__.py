"""Facts, rule packs, the engine and advice cards."""
