"""Finds the few events whose times cannot be true, so that they do not flatten the view of the others.

An event must be far in two ways: beside the extent of the others, and in absolute terms.
"""

import numpy as np
from numpy.typing import NDArray

from npu_tui.model.counters import Values
from npu_tui.readers.chrome.raw import RawEvents
from npu_tui.readers.dialects.dialect import Dialect

_FAR_START_EXTENTS = 100
_FAR_END_EXTENTS = 10_000
"""One long copy after a short prologue is real, so an end must lie much farther than a start."""
_REAL_PAUSE_US = 1_000
"""All of a kernel's cores may be silent for this long."""
_REAL_EVENT_US = 100_000
_UNITS_PER_US = {"us": 1, "ns": 1000, "cycles": 2000}
_FEWEST_WITH_AN_EXTENT = 6
_LARGEST_TICK = 2.0**61


def absurd_rows(raw: RawEvents, usable: NDArray[np.bool_], dialect: Dialect) -> NDArray[np.intp]:
    largest = _LARGEST_TICK / dialect.ticks_per_unit
    start = raw.ts[usable]
    np.clip(start, -2 * largest, 2 * largest, out=start)
    end = raw.dur[usable]
    np.minimum(end, 4 * largest, out=end)
    end += start
    far = (start < -largest) | (end > largest)
    if len(start) > 1 and _may_have_outliers(start, end):
        far |= _far_from_the_others(start, end, dialect)
    return np.flatnonzero(usable)[far] if far.any() else np.zeros(0, np.intp)


def _may_have_outliers(start: Values, end: Values) -> bool:
    """A sample settles the usual case, in which nothing is far, without ordering every event."""
    if len(start) < 1000:
        return True
    sample = np.sort(start[:: len(start) // 1000])
    low, high = sample[len(sample) // 4], sample[3 * len(sample) // 4]
    return bool(max(low - start.min(), end.max() - high) > _FAR_START_EXTENTS * (high - low))


def _far_from_the_others(start: Values, end: Values, dialect: Dialect) -> NDArray[np.bool_]:
    low, high = _usual_range(start, end)
    pause_us = _REAL_PAUSE_US if len(start) >= _FEWEST_WITH_AN_EXTENT else _REAL_EVENT_US
    scale, extent = _UNITS_PER_US[dialect.unit], high - low
    pause = max(_FAR_START_EXTENTS * extent, pause_us * scale, dialect.real_gap)
    too_long = end - start > max(_FAR_END_EXTENTS * extent, _REAL_EVENT_US * scale, dialect.real_gap)

    # What follows or precedes a real long event is near it, however far it is from the many short ones.
    near = ~too_long & (start <= high + pause) & (end >= low - pause)
    low, high = start.min(where=near, initial=low), end.max(where=near, initial=high)
    return too_long | (start > high + pause) | (end < low - pause)


def _usual_range(start: Values, end: Values) -> tuple[float, float]:
    """The first start and the last end, less the few events that could be damaged."""
    count = len(start)
    if count == 2:
        nearer_zero = np.argmin(np.abs(start) + np.abs(end))
        return start[nearer_zero], end[nearer_zero]
    few = max(1, min(5, count // 10), count // 100)
    return np.partition(start, few)[few], np.partition(end, -few - 1)[-few - 1]
