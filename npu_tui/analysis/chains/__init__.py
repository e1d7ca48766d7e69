"""Chains of tasks that one fused operator can replace. Start at `find.py`."""
