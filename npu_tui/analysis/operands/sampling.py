"""Which events' operands are read back from a trace's files: all of them, or a sample of a large trace."""

from collections.abc import Callable
from random import Random

import numpy as np
from numpy.typing import NDArray

from npu_tui.model.arrays import unique
from npu_tui.model.trace import Chunks, Trace

EventNumbers = NDArray[np.intp]
DetailReader = Callable[[Trace, list[int]], dict[int, str]]
"""Gives the `detail` of each of these events that it can read."""

_ALL_EVENTS, _ALL_BYTES = 10_000, 24 << 20
"""Within both, every event is read."""
_SAMPLED_EVENTS, _SAMPLED_BYTES = 1000, 8 << 20


def _spread(values: EventNumbers, count: int) -> EventNumbers:
    """At most `count` of them, from all over. The seed is fixed, and a loop cannot fall in step with it."""
    if len(values) <= count:
        return values
    return values[Random(0).sample(range(len(values)), max(count, 0))]


def _marked(places: EventNumbers, count: int) -> NDArray[np.bool_]:
    return np.bincount(places, minlength=count) > 0


def _sample(trace: Trace, chunks: Chunks, events: EventNumbers, site: EventNumbers) -> EventNumbers:
    """The first call of each site, and then others as far as the limits allow."""
    chunk_bytes = chunks.table[:, 3]
    chunk = np.searchsorted(chunks.table[:, 0], trace.events.serial[events], "right") - 1
    has_events = _marked(chunk, len(chunk_bytes))
    if len(events) <= _ALL_EVENTS and chunk_bytes[has_events].sum() <= _ALL_BYTES:
        return events
    most_chunks = max(1, _SAMPLED_BYTES // int(chunk_bytes.max()))
    firsts = np.unique(site, return_index=True)[1]
    needed = _spread(unique(chunk[firsts]), most_chunks)
    is_read = _marked(needed, len(chunk_bytes))
    is_read[_spread(np.flatnonzero(has_events & ~is_read), most_chunks - len(needed))] = True
    in_reach = is_read[chunk]
    is_chosen = _marked(firsts, len(events)) & in_reach
    is_chosen[_spread(np.flatnonzero(in_reach), _SAMPLED_EVENTS)] = True
    return events[is_chosen]


def sampled_details(
    trace: Trace, events: EventNumbers, site: EventNumbers, read: DetailReader
) -> dict[int, str]:
    """By event, ascending. `site` numbers each event's instruction."""
    if trace.chunks is None or not len(events):
        return {}
    return dict(sorted(read(trace, _sample(trace, trace.chunks, events, site).tolist()).items()))
