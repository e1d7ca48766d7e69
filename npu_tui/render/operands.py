"""Decoded operands in words."""

from npu_tui.analysis.operands.sites import Call
from npu_tui.model.chips import GB
from npu_tui.model.language import tr
from npu_tui.model.trace import Unit
from npu_tui.model.units import UNKNOWN, byte_size, figure


def copy_rate(moved_bytes: float, time: float | None, unit: Unit) -> str:
    if not time:
        return UNKNOWN
    if unit == "cycles":
        return tr("{number} B/cycle", number=figure(moved_bytes / time))
    return f"{figure(moved_bytes / time * 1e6 / GB)} GB/s"


def call_fields(call: Call, time: float, unit: Unit) -> dict[str, str]:
    """For one event that lasts `time`."""
    fields = {}
    if copy := call.copy:
        fields[tr("moves")] = byte_size(copy.bytes)
        if copy.bursts and copy.bursts > 1:
            fields[tr("bursts")] = f"{copy.bursts:,} x {copy.bytes // copy.bursts:,} B"
        if copy.pitch_bytes is not None:
            fields[tr("pitch")] = f"{copy.pitch_bytes:,} B"
        fields[tr("rate")] = copy_rate(copy.bytes, time, unit)
    if call.repeats:
        fields[tr("repeats")] = str(call.repeats)
    return fields
