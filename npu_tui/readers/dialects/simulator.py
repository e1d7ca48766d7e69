"""`msprof op simulator`: one event per instruction.

In the merged trace the pid is the core and the tid the pipe. In a core's own trace the process is the
pipe, and only the path names the core. Its flows repeat the flags, and are ignored.
PyPTO's `clean_sim_trace` rewrites the merged trace with fewer events, and with words after the pipes' names.
"""

import re

import numpy as np
from msgspec.structs import replace

from npu_tui.model.language import marked
from npu_tui.model.pipes import pipe_named
from npu_tui.model.trace import PS_PER_US, Events
from npu_tui.model.warnings import CaptureWarning
from npu_tui.readers.dialects.dialect import Dialect, DialectTrack, Survey, core_in_path, on_core, plain_lane
from npu_tui.readers.dialects.instructions import instruction_kind
from npu_tui.readers.traces.lanes import LanePlace

_CORE = re.compile(r"core\d+(\.(cube|vec)core\d+)?", re.IGNORECASE)
_CLEANED_THREAD = re.compile(r"(\w+)(?: \(.*\)(?: ?#\d+)?| ?#\d+)")
"""`MTE2 (load GM->UB)`, and with ` #1` for instructions that are in flight together."""
_SIMT = "SIMT_"
_PIPES_AMONG_WARPS = {
    "10": "SCALAR",
    "20": "SCALAR",
    "30": "VECTOR",
    "40": "CUBE",
    "50": "MTE1",
    "60": "MTE2",
}
"""In a core's own trace warp n has pid n, which may be a pipe's too. One name then replaces the other."""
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
    core = core_in_path(track.file)
    if hint == _SIMT:
        return on_core(core, "VECTOR")
    if track.process == f"WARP_{track.pid}" and track.pid in _PIPES_AMONG_WARPS:
        return on_core(core, _PIPES_AMONG_WARPS[track.pid])
    # The vector-function lanes share pid 0, and are told apart by their threads' names: RVECEX_1.
    lane = track.thread if track.pid == "0" else track.process
    if track.pid == "0" and not pipe_named(lane):
        lane = re.sub(r"_\d+$", "", lane)
    return on_core(core, lane if lane.strip("0123456789") else track.process)


def _cleaned_pipe(track: DialectTrack) -> str | None:
    match = _CLEANED_THREAD.fullmatch(track.thread)
    return pipe_named(match[1]) if match and _CORE.fullmatch(track.process) else None


def _place_cleaned(track: DialectTrack, hint: str) -> LanePlace:
    pipe = _cleaned_pipe(track)
    return on_core(track.process, pipe) if pipe else _place(track, hint)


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
    hint=lambda name, hint: _SIMT if name.startswith(_SIMT) else "",
    kind=instruction_kind,
    mode="simulator",
    spans_kernel=True,
    has_flags=True,
    has_counter_tracks=True,
    clock=_clock,
)

CLEANED = replace(
    DIALECT,
    name="simulator-cleaned",
    recognises=lambda survey: any(map(_cleaned_pipe, survey.tracks)),
    place=_place_cleaned,
    caveats=(
        CaptureWarning(
            "trace_cleaned",
            marked(
                "This trace was cleaned of its flags and, by default, its scalar lane. A gap may be scalar "
                "work. For the whole picture, open the simulator's own folder."
            ),
        ),
    ),
)
