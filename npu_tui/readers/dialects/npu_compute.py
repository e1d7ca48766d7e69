"""npu-compute's PipeTrace.json: busy intervals of up to six core groups, with marks on the same lanes."""

import re

from npu_tui.readers.dialects.dialect import Dialect, DialectTrack, on_core, plain_lane
from npu_tui.readers.dialects.instructions import instruction_kind
from npu_tui.readers.traces.lanes import LanePlace

# The prefix names the launch and replay, each of which counts time from its own zero.
_PID = re.compile(r"(?:(.+)\.)?(group\d+\.(?:cube|vec)core\d*)", re.IGNORECASE)


def _place(track: DialectTrack, hint: str) -> LanePlace:
    match = _PID.fullmatch(track.process)
    return on_core(match[2], track.thread, match[1] or "") if match else plain_lane(track)


DIALECT = Dialect(
    name="npu-compute",
    producer="npu-compute",
    unit="us",
    recognises=lambda survey: survey.has_process(_PID),
    place=_place,
    kind=instruction_kind,
    mode="board",
    family="a5",
    sampled=True,
)
