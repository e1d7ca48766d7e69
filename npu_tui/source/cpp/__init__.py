"""Reads Ascend C and catlass. Only `lowering.py` imports tree-sitter."""
