"""What `npu-tui tiles` prints."""
