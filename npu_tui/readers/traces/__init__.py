"""What every trace is made of, whatever its file: lanes, cores and the cache."""
