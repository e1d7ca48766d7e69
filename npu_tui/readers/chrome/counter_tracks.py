"""Counter events (`"ph": "C"`) as tracks.

Their values lie under keys of any name, so the few chunks that hold them are decoded a second time. That
keeps the first pass as fast for the dialects that have none.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from npu_tui.model import limits
from npu_tui.model.counters import Values
from npu_tui.model.intervals import Ticks
from npu_tui.model.text import natural_key, printable
from npu_tui.model.trace import CounterTrack
from npu_tui.readers.chrome.events import parse_event, split
from npu_tui.readers.chrome.raw import RawEvents
from npu_tui.readers.streams import open_bytes
from npu_tui.readers.tables.sheets import number

_LARGEST_TICK = 2.0**61


def read_counter_tracks(raw: RawEvents, ticks_per_unit: int) -> list[CounterTrack]:
    """On the time axis of `raw`. An event with several values gives a track for each."""
    samples: dict[tuple[str, str], list[tuple[int, float]]] = defaultdict(list)
    for row, values in _counter_events(raw, _LARGEST_TICK / ticks_per_unit):
        name = raw.heads[raw.head[row]].name
        for key, written in values.items():
            if (value := number(str(written))) is not None:
                title = name if len(values) == 1 else f"{name} {key}"
                samples[title, key.lower()].append((round(raw.ts[row] * ticks_per_unit), value))
    tracks = []
    for title, key in sorted(samples, key=lambda each: natural_key(each[0]))[: limits.LANES]:
        times, levels = zip(*sorted(samples[title, key], key=lambda sample: sample[0]), strict=True)
        tracks.append(_track(printable(title), key, np.array(times, np.int64), np.array(levels)))
    # The simulator writes all its paths, also those that the kernel never uses.
    return [track for track in tracks if track.value.any() or not track.is_bandwidth]


def _track(title: str, key: str, times: Ticks, levels: Values) -> CounterTrack:
    """The key of the value tells its unit. The simulator's MB is 2^20 bytes."""
    if key.endswith("(mb/s)"):
        return CounterTrack(title, times, levels * 2**20, is_bandwidth=True)
    return CounterTrack(title, times, levels, in_bytes="byte" in key)


def _counter_events(raw: RawEvents, farthest: float) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each one's row and arguments."""
    rows = np.flatnonzero(raw.by_head([head.phase == "C" for head in raw.heads], bool))
    rows = rows[np.abs(raw.ts[rows]) < farthest]
    chunks = raw.chunks.table[np.searchsorted(raw.chunks.table[:, 0], rows, "right") - 1].tolist()
    for index, in_file in groupby(zip(chunks, rows.tolist(), strict=True), key=lambda each: each[0][1]):
        file = raw.chunks.files[index]
        with open_bytes(file) as stream:
            for (first, _, offset, length), in_chunk in groupby(in_file, key=lambda each: each[0]):
                stream.seek(offset)
                pieces = dict(enumerate(split(stream.read(length), file.path), first))
                for _, row in in_chunk:
                    if isinstance(values := parse_event(pieces.get(row, b"")).get("args"), dict):
                        yield row, values
