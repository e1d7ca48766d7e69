"""The use cases. All are synchronous; slow ones take `progress` and `cancel`. `npu_tui.api` is the public part."""
