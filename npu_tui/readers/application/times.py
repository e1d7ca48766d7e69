"""Times that are written as microseconds since 1970. A float would lose their fraction."""

import re
from collections import defaultdict
from decimal import Decimal

import numpy as np

from npu_tui.model.application import NO_TIME
from npu_tui.model.intervals import Ticks

NS_PER_US = 1000
PS_PER_NS = 1000
_LATEST_NS = 2**62
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_USUAL_LAYOUT = re.compile(rb'"?0{1,16}(?:\.(0{1,3}))?[\s"]*')
_DECIMALS = 3


def nanoseconds(joined: bytes, count: int) -> Ticks:
    """From `count` numbers with `|` between them, which may be in quotes. What is no time gives `NO_TIME`."""
    layouts = joined.translate(_DIGITS_AS_ZERO)
    first = layouts.partition(b"|")[0]
    if len(layouts) + 1 == (len(first) + 1) * count and layouts + b"|" == (first + b"|") * count:
        return _times_of_layout(first, joined, count)
    texts, times = joined.split(b"|"), np.full(count, NO_TIME)
    if len(texts) == count:
        rows_of_layout = defaultdict(list)
        for row, layout in enumerate(layouts.split(b"|")):
            rows_of_layout[layout].append(row)
        for layout, rows in rows_of_layout.items():
            times[rows] = _times_of_layout(layout, b"|".join([texts[row] for row in rows]), len(rows))
    return times


def _times_of_layout(layout: bytes, joined: bytes, count: int) -> Ticks:
    """Every digit is in the same column as in `layout`."""
    if not (usual := _USUAL_LAYOUT.fullmatch(layout)):
        return np.fromiter(map(_one_time, joined.split(b"|")), np.int64, count)
    is_digit = np.frombuffer(layout + b"|", np.uint8) == ord("0")
    missing_decimals = _DECIMALS - len(usual[1] or b"")
    weights = is_digit * 10 ** (is_digit.sum() - is_digit.cumsum() + missing_decimals)
    times = (np.frombuffer(joined + b"|", np.uint8).reshape(count, -1) - np.uint8(ord("0"))) @ weights
    return np.where((times >= 0) & (times < _LATEST_NS), times, NO_TIME)


def _one_time(text: bytes) -> int:
    try:
        exact = Decimal(text.strip(b'" \t').decode()) * NS_PER_US
        time_ns = round(exact) if abs(exact) < _LATEST_NS else NO_TIME
    except (ArithmeticError, ValueError):
        return NO_TIME
    return time_ns if abs(time_ns) < _LATEST_NS else NO_TIME
