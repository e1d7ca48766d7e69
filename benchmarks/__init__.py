"""Measures npu-tui against its speed targets, as whole processes. Run `python -m benchmarks`."""
