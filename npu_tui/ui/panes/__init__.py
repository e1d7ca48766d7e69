"""The panes beside the timeline, the cores and the kernel list."""
