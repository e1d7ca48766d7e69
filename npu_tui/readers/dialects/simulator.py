"""`msprof op simulator`: one event per instruction.

In the merged trace the pid is the core and the tid the pipe. In a core's own trace the process is the
pipe, and only the path names the core. Its flows repeat the flags, and are ignored.
"""

import re

import numpy as np

from npu_tui.model.pipes import pipe_named
from npu_tui.model.trace import PS_PER_US, Events
from npu_tui.readers.dialects.dialect import Dialect, DialectTrack, Survey, core_in_path, on_core, plain_lane
from npu_tui.readers.dialects.instructions import instruction_kind
from npu_tui.readers.traces.lanes import LanePlace

_CORE = re.compile(r"core\d+(\.(cube|vec)core\d+)?", re.IGNORECASE)
_CLOCKS_MHZ = (550, 800, 1060, 1500, 1650, 1800, 1850)


def _recognises(survey: Survey) -> bool:
    return any(
        (_CORE.fullmatch(track.process) and pipe_named(track.thread))
        or (track.pid.isdigit() and len(track.process) > 1 and pipe_named(track.process))
        for track in survey.tracks
    )


def _place(track: DialectTrack, hint: str) -> LanePlace:
    if _CORE.fullmatch(track.process):
        return on_core(track.process, track.thread)
    if not track.pid.isdigit():
        return plain_lane(track)
    # The vector-function lanes share pid 0, and are told apart by their threads' names: RVECEX_1.
    lane = re.sub(r"_\d+$", "", track.thread) if track.pid == "0" else track.process
    return on_core(core_in_path(track.file), lane if lane.strip("0123456789") else track.process)


def _clock(events: Events, names: tuple[str, ...]) -> float | None:
    """Setting a flag takes one cycle."""
    if "SET_FLAG" not in names:
        return None
    sets = np.flatnonzero(events.name[:100_000] == names.index("SET_FLAG"))
    cycle = float((events.end[sets] - events.start[sets]).mean()) if len(sets) else 0
    return next((mhz for mhz in _CLOCKS_MHZ if abs(cycle * mhz / PS_PER_US - 1) < 0.005), None)


DIALECT = Dialect(
    name="simulator",
    producer="msprof op simulator",
    unit="us",
    recognises=_recognises,
    place=_place,
    kind=instruction_kind,
    mode="simulator",
    spans_kernel=True,
    has_flags=True,
    clock=_clock,
)
