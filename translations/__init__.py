"""Keeps the catalogues in `npu_tui/locale/` in step with the source."""
