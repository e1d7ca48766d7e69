"""The use cases, by question. They are synchronous, and take a `Monitor`. `npu_tui.api` is public."""
