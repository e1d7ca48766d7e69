"""The use cases: synchronous, with `progress` and `cancel`. `npu_tui.api` is the public part."""
