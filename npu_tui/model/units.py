"""Numbers as people read them. An unknown value is a dash, never 0."""

import math

from npu_tui.model.language import trn
from npu_tui.model.trace import Trace

UNKNOWN = "-"
_TIME_UNITS = ((1e-3, "ns", 0.1), (1, "us", 1e4), (1e3, "ms", 1e7), (1e6, "s", math.inf))
"""Each in us, with its name and the time from which the next is used."""


def figure(value: float | None, digits: int = 3) -> str:
    """At least `digits` significant digits, and no exponent."""
    if value is None or not math.isfinite(value):
        return UNKNOWN
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value)))) if value else 0
    return f"{value:.{min(decimals, 9)}f}"


def percent(value: float | None) -> str:
    """Whole percent, except where rounding would claim none or all."""
    if value is None or not math.isfinite(value):
        return UNKNOWN
    if 0 < value < 1:
        return "<1%"
    return f"{min(value, 99.9):.1f}%" if 99.5 <= value < 100 else f"{value:.0f}%"


def times(value: float | None) -> str:
    """A speed-up."""
    if value is None or not math.isfinite(value):
        return UNKNOWN
    return f"{value:.{2 if value < 10 else 1}f}x"


def microseconds(value: float | None, digits: int = 3) -> str:
    if value is None or not math.isfinite(value):
        return UNKNOWN
    return in_unit_of(value, value, digits) if value else "0 us"


def in_unit_of(whole_us: float, part_us: float, digits: int = 3) -> str:
    """A part of a time, in the unit that the whole is shown in."""
    for scale, unit, below in _TIME_UNITS:
        if abs(whole_us) < below:
            return f"{figure(part_us / scale, digits)} {unit}"
    return UNKNOWN


def duration(seconds: float) -> str:
    """A wait, roughly."""
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def in_unit(value: float | None, unit: str) -> str:
    """A time in `us` or `cycles`."""
    if unit == "us" or value is None or not math.isfinite(value):
        return microseconds(value)
    return trn("{number} cycle", "{number} cycles", round(value), number=round(value))


def ticks(trace: Trace, value: float) -> str:
    """A length of time on a trace."""
    return in_unit(trace.in_unit(value), trace.unit)


def byte_size(value: float | None) -> str:
    if value is None or not math.isfinite(value):
        return UNKNOWN
    power = min(4, int(math.log2(value) // 10)) if value >= 1024 else 0
    return f"{figure(value / 1024**power)} {' KMGT'[power]}iB" if power else f"{value:.0f} B"
