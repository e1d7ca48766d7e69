"""Times that are written as microseconds since 1970. A float would lose their fraction."""

import re
from decimal import Decimal

import numpy as np

from npu_tui.model.application import NO_TIME
from npu_tui.model.intervals import Ticks

NS_PER_US = 1000
PS_PER_NS = 1000
_LATEST_NS = 2**62
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_USUAL_LAYOUT = re.compile(rb'"?0{1,16}\.000[\s"]*\|')


def nanoseconds(joined: bytes, count: int) -> Ticks:
    """From `count` numbers with `|` between them, which may be in quotes. What is no time gives `NO_TIME`."""
    joined += b"|"
    layouts = joined.translate(_DIGITS_AS_ZERO)
    if (first := _USUAL_LAYOUT.match(layouts)) and layouts == first[0] * count:
        # Every digit is in the same column as in the first time.
        is_digit = np.frombuffer(first[0], np.uint8) == ord("0")
        weights = is_digit * 10 ** (is_digit.sum() - is_digit.cumsum())
        times = (np.frombuffer(joined, np.uint8).reshape(count, -1) - np.uint8(ord("0"))) @ weights
        return np.where((times >= 0) & (times < _LATEST_NS), times, NO_TIME)
    texts = joined.split(b"|")[:-1]
    return np.fromiter(map(_one_time, texts if len(texts) == count else [b""] * count), np.int64, count)


def _one_time(text: bytes) -> int:
    text = text.strip(b'" \t')
    whole, _, fraction = text.partition(b".")
    try:
        if whole.isdigit() and len(fraction) <= 3 and (fraction.isdigit() or not fraction):
            time_ns = int(whole + fraction.ljust(3, b"0"))
        else:
            exact = Decimal(text.decode()) * NS_PER_US
            time_ns = round(exact) if abs(exact) < _LATEST_NS else NO_TIME
    except (ArithmeticError, ValueError):
        return NO_TIME
    return time_ns if abs(time_ns) < _LATEST_NS else NO_TIME
