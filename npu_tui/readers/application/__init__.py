"""Whole-application profiles: msprof and torch_npu."""
