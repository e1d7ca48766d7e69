"""Which raw events are spans of time, and how long: pairs B with E, and sets absurd times aside."""

import numpy as np
from numpy.typing import NDArray

from npu_tui.model.language import marked, tr
from npu_tui.model.text import printable
from npu_tui.model.warnings import CaptureWarning
from npu_tui.readers.chrome.events import MALFORMED
from npu_tui.readers.chrome.outliers import absurd_rows
from npu_tui.readers.chrome.raw import RawEvents
from npu_tui.readers.dialects.dialect import Dialect

Mask = NDArray[np.bool_]

SPAN_PHASES = ("X", "B", "i", "I")
_ASYNC_PHASES = ("b", "e", "n", "S", "T", "F")
_PHASE_CODES = {
    phase: code for code, phase in enumerate((*SPAN_PHASES, "E", *_ASYNC_PHASES, MALFORMED, ""), 1)
}
_LEFT_OUT = {
    "events_malformed": marked("Left out of {file}: events that could not be decoded ({count})."),
    "events_untimed": marked(
        "Left out of {file}: events with no usable time or a negative duration ({count})."
    ),
    "events_unpaired": marked("Left out of {file}: events that only begin or only end ({count})."),
    "events_absurd_time": marked(
        "Left out of {file}: events implausibly far in time from all others ({count})."
    ),
    "events_async": marked("Left out of {file}: async events, which belong to no lane ({count})."),
}


def settle_spans(raw: RawEvents, placed: Mask, dialect: Dialect) -> tuple[Mask, list[CaptureWarning]]:
    """Fill in `raw.dur`, and say which of the `placed` events can be used."""

    present = {head.phase for head in raw.heads}
    codes = raw.by_head([_PHASE_CODES.get(head.phase, 0) for head in raw.heads], np.uint8)

    def phase(*phases: str) -> Mask:
        chosen = np.zeros(len(codes), bool)
        for each in present.intersection(phases):
            chosen |= codes == _PHASE_CODES[each]
        return chosen

    begins, ends = phase("B"), phase("E")
    unpaired = _pair(raw, begins & placed, ends & placed, dialect.pairs_in_file_order)
    instants = np.flatnonzero(phase("i", "I"))
    raw.dur[instants] = np.nan_to_num(raw.dur[instants])

    spans = phase(*SPAN_PHASES) & placed
    spans[unpaired] = False
    usable = spans & np.isfinite(raw.ts) & np.isfinite(raw.dur) & (raw.dur >= 0)
    untimed = int(np.count_nonzero(spans) - np.count_nonzero(usable))
    absurd = absurd_rows(raw, usable, dialect)
    usable[absurd] = False

    dropped = {
        "events_malformed": int(np.count_nonzero(phase(MALFORMED, ""))),
        "events_untimed": untimed,
        "events_unpaired": len(unpaired),
        "events_absurd_time": len(absurd),
        "events_async": int(np.count_nonzero(phase(*_ASYNC_PHASES) & placed)),
    }
    name = printable(raw.chunks.files[0].name)
    return usable, [
        CaptureWarning(code, tr(_LEFT_OUT[code], file=name, count=f"{count:,}"), count)
        for code, count in dropped.items()
        if count
    ]


def _pair(raw: RawEvents, begins: Mask, ends: Mask, in_file_order: bool) -> NDArray[np.intp]:
    """Give each B the duration up to its E, as a stack per track would. Returns the rows left over."""
    rows = np.flatnonzero(begins | ends)
    opens = begins[rows]
    track = np.array([head.track for head in raw.heads], np.int32)[raw.head[rows]]
    # The simulator writes each E straight after its B, which needs no sorting.
    adjacent = in_file_order and len(rows) % 2 == 0 and opens[::2].all() and not opens[1::2].any()
    if not (adjacent and np.array_equal(track[::2], track[1::2])):
        order = np.argsort(track, kind="stable") if in_file_order else np.lexsort((raw.ts[rows], track))
        rows, opens, track = rows[order], opens[order], track[order]
        depth = np.cumsum(np.where(opens, 1, -1)) + ~opens
        order = np.lexsort((depth, track))
        rows, opens, track, depth = rows[order], opens[order], track[order], depth[order]
        first = np.flatnonzero(
            opens[:-1] & ~opens[1:] & (track[:-1] == track[1:]) & (depth[:-1] == depth[1:])
        )
    else:
        first = np.arange(0, len(rows), 2)
    raw.dur[rows[first]] = raw.ts[rows[first + 1]] - raw.ts[rows[first]]
    left = np.ones(len(rows), bool)
    left[first] = left[first + 1] = False
    return rows[left]
