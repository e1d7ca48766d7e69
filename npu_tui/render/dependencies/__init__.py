"""The critical path, what-if and loops."""
