"""msprof's and torch_npu's whole-application traces: device streams, host threads and derived lanes."""

import re

from npu_tui.model.trace import Kind
from npu_tui.readers.dialects.dialect import Dialect, DialectTrack, plain_lane
from npu_tui.readers.traces.lanes import LanePlace

DEVICE = "Ascend Hardware"
COMMUNICATION = re.compile("HCCL|Communication")
_CONTROL_WAIT = re.compile(r"(EVENT|NOTIFY|CAPTURE|MEM)_WAIT", re.IGNORECASE)
_CONTROL = re.compile(
    r"(EVENT|NOTIFY|CAPTURE)_(RECORD|RESET)|PROFILING_|TASK_TIMEOUT|MODEL_(EXECUTE|MAINT)|PLACE_HOLDER|"
    r"STREAM_(ACTIVE|SWITCH)|LABEL_|WRITE_VALUE|MEM_WRITE|NOP$|MAINTENANCE",
    re.IGNORECASE,
)


def _place(track: DialectTrack, hint: str) -> LanePlace:
    if track.process == DEVICE:
        return LanePlace(
            DEVICE, f"Stream {track.tid}" if track.thread == track.tid else track.thread, "task", rank=-1
        )
    return plain_lane(track)


def _kind(name: str, category: str, hint: str) -> Kind:
    if _CONTROL_WAIT.match(hint) or _CONTROL_WAIT.match(name):
        return Kind.WAIT
    return Kind.SYNC if _CONTROL.match(hint) or (name.isupper() and _CONTROL.match(name)) else Kind.WORK


DIALECT = Dialect(
    name="application",
    producer="msprof",
    unit="us",
    recognises=lambda survey: survey.has_process(re.compile(DEVICE)),
    place=_place,
    kind=_kind,
    mode="board",
    is_application=True,
    pairs_in_file_order=False,
    real_gap=3600e6,
)
