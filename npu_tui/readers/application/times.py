"""Times that are written as microseconds since 1970. A float would lose their fraction."""

import re
from decimal import Decimal

import numpy as np

from npu_tui.model.application import NO_TIME
from npu_tui.model.intervals import Ticks

NS_PER_US = 1000
PS_PER_NS = 1000
_LATEST_US = 2**62 // NS_PER_US
_PLAIN = re.compile(rb'"?(\d{1,15}|[0-3]\d{15})\.(\d{3})[\s"]*\|')


def nanoseconds(joined: bytes, count: int) -> Ticks:
    """From `count` numbers with `|` between them, which may be in quotes. What is no time gives `NO_TIME`."""
    joined += b"|"
    if (first := _PLAIN.match(joined)) and len(joined) == count * first.end():
        rows = np.frombuffer(joined, np.uint8).reshape(count, -1)
        if (times := _in_fixed_columns(rows, [*range(*first.span(1)), *range(*first.span(2))])) is not None:
            return times
    texts = joined.split(b"|")[:-1]
    return np.fromiter(map(_one_time, texts if len(texts) == count else [b""] * count), np.int64, count)


def _in_fixed_columns(rows: np.ndarray, digit_columns: list[int]) -> Ticks | None:
    """The usual case: every time is as long as the first, and only its later digits differ."""
    times = np.zeros(len(rows), np.int64)
    varying = np.flatnonzero((rows != rows[0]).any(axis=0)).tolist()
    if not set(varying) <= set(digit_columns[1:]):
        return None
    for column in varying:
        digits = rows[:, column] - np.uint8(ord("0"))
        if digits.max() > 9:
            return None
        power = 10 ** (len(digit_columns) - 1 - digit_columns.index(column))
        times += (digits.astype(np.int64) - int(digits[0])) * power
    return times + int(rows[0, digit_columns].tobytes())


def _one_time(text: bytes) -> int:
    try:
        time_us = Decimal(text.strip(b'" \t').decode())
        return round(time_us * NS_PER_US) if abs(time_us) < _LATEST_US else NO_TIME
    except (ArithmeticError, ValueError):
        return NO_TIME
