"""The pipe-state dump: threads like `AIV0/PIPE_V/status`. State changes all lie on the scalar lane."""

import re

from npu_tui.model.language import marked
from npu_tui.model.trace import Kind
from npu_tui.model.warnings import CaptureWarning
from npu_tui.readers.dialects.dialect import Dialect, DialectTrack, on_core, plain_lane
from npu_tui.readers.traces.lanes import LanePlace

_THREAD = re.compile(r"(.+)/(PIPE_\w+)/status", re.IGNORECASE)


def _place(track: DialectTrack, hint: str) -> LanePlace:
    match = _THREAD.fullmatch(track.thread)
    return on_core(match[1], match[2]) if match else plain_lane(track)


DIALECT = Dialect(
    name="pipe-state",
    producer="pipe-state dump",
    unit="cycles",
    recognises=lambda survey: survey.has_thread(_THREAD),
    place=_place,
    kind=lambda name, category, hint: Kind.WORK if category.lower() == "pipe_state_busy" else Kind.MARK,
    mode="board",
    sampled=True,
    caveats=(
        CaptureWarning(
            "unit_inferred",
            marked(
                "The trace's header says ns, but its values add up as core cycles and are read as cycles."
            ),
        ),
    ),
)
