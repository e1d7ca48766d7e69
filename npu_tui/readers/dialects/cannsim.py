"""The older cannsim: cycles, with processes like `04_MTE2`. A wait is a long WAIT_FLAG_<awaited pipe>."""

import re

from npu_tui.readers.dialects.dialect import Dialect, DialectTrack, core_in_path, on_core, plain_lane
from npu_tui.readers.dialects.instructions import instruction_kind
from npu_tui.readers.traces.lanes import LanePlace

_PROCESS = re.compile(r"\d\d_(\w+)")
_PIPE_PROCESS = re.compile(r"\d\d_(SCALAR|MTE\d|VEC|CUBE|FIXP|RVEC\w\w)\w*", re.IGNORECASE)


def _place(track: DialectTrack, hint: str) -> LanePlace:
    match = _PROCESS.fullmatch(track.process)
    return on_core(core_in_path(track.file), match[1]) if match else plain_lane(track)


DIALECT = Dialect(
    name="cannsim",
    producer="cannsim",
    unit="cycles",
    recognises=lambda survey: survey.has_process(_PIPE_PROCESS),
    place=_place,
    kind=instruction_kind,
    mode="simulator",
    family="a5",
    spans_kernel=True,
    has_flags=True,
    instants_are_work=True,
)
