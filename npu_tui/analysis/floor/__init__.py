"""The least time that the chip allows a kernel, from its shapes and types. Start at `least_time.py`."""
