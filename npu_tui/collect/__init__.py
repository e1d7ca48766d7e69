"""Toolchain discovery, one module per profiler, and the process runner."""
