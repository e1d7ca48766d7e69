"""npusim and npu_emulate: the process is the pipe, and threads are only rows of the layout.

A merged file names the core in the pid, and keeps the pipe only in `args.task_id`.
"""

import re

from npu_tui.readers.dialects.dialect import Dialect, DialectTrack, core_in_path, on_core, plain_lane
from npu_tui.readers.dialects.instructions import instruction_kind
from npu_tui.readers.traces.lanes import LanePlace

_PIPE_PROCESS = re.compile(r"(AIC|AIV\d)_(\w+)(?: \(.*\))?", re.IGNORECASE)
_QUEUE_PROCESS = re.compile(r"(AIC|AIV\d)_\w+ \(\w+_instr\)", re.IGNORECASE)
_MERGED = re.compile(r"(?:(CHIP\d+\.KERNEL\d+)\.)?(CORE\d+\.(?:AIC|AIV\d))", re.IGNORECASE)
_SLOT = re.compile(r"_SLOT\d+$")
_NOT_WORK = re.compile(r"DISPATCH|EVENTS|CUSTOM_TRACE|AUTO_TRACE|UTILIZATION|BUBBLES", re.IGNORECASE)


def _place(track: DialectTrack, hint: str) -> LanePlace:
    if match := _MERGED.fullmatch(track.process):
        thread = _SLOT.sub("", track.thread)
        return on_core(match[2], thread if _NOT_WORK.search(thread) else hint or thread, match[1] or "")
    if match := _PIPE_PROCESS.fullmatch(track.process):
        return on_core(f"{core_in_path(track.file)}.{match[1]}", match[2])
    return plain_lane(track)


DIALECT = Dialect(
    name="npusim",
    producer="npusim",
    unit="us",
    recognises=lambda survey: survey.has_process(_QUEUE_PROCESS) or survey.has_process(_MERGED),
    place=_place,
    kind=instruction_kind,
    mode="simulator",
    family="a5",
    spans_kernel=True,
    has_flags=True,
    is_dependency=lambda category, name: category.startswith("Pipe dependency"),
    instants_are_work=True,
    dummies=frozenset({"TICK_START_EVENT"}),
    clock=lambda events, names: 1650,
)
