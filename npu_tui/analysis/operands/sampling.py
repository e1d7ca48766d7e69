"""Which events' operands are read back from a trace's files: all of them, or a sample of a large trace."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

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
    return np.random.default_rng(0).choice(values, max(count, 0), replace=False)


def _sample(trace: Trace, chunks: Chunks, events: EventNumbers, site: EventNumbers) -> EventNumbers:
    """The first call of each site, and then others as far as the limits allow."""
    chunk = np.searchsorted(chunks.table[:, 0], trace.events.serial[events], "right") - 1
    if len(events) <= _ALL_EVENTS and chunks.table[np.unique(chunk), 3].sum() <= _ALL_BYTES:
        return events
    most_chunks = max(1, _SAMPLED_BYTES // int(chunks.table[:, 3].max()))
    firsts = np.unique(site, return_index=True)[1]
    needed = _spread(np.unique(chunk[firsts]), most_chunks)
    further = _spread(np.setdiff1d(chunk, needed), most_chunks - len(needed))
    in_reach = np.isin(chunk, np.concatenate([needed, further]))
    chosen = np.union1d(firsts[in_reach[firsts]], _spread(np.flatnonzero(in_reach), _SAMPLED_EVENTS))
    return events[chosen]


def sampled_details(
    trace: Trace, events: EventNumbers, site: EventNumbers, read: DetailReader
) -> dict[int, str]:
    """By event, ascending. `site` numbers each event's instruction."""
    if trace.chunks is None or not len(events):
        return {}
    return dict(sorted(read(trace, _sample(trace, trace.chunks, events, site).tolist()).items()))
