"""msopprof on a board: pipe or instruction timelines of up to six cores, and spans of blocks."""

import re

from npu_tui.readers.dialects.dialect import Dialect, DialectTrack, Survey, on_core, plain_lane, side_named
from npu_tui.readers.dialects.instructions import instruction_kind
from npu_tui.readers.traces.lanes import LanePlace

_CORE = re.compile(r"core\d+\.(cubecore|veccore\d)", re.IGNORECASE)
_ONLY_SIMULATOR_HAS = re.compile(r"core\d+\.cubecore\d+", re.IGNORECASE)
_BLOCKS = re.compile(r"(AI[CV] )?BLOCK")
_NO_SIMULATOR_HAS = re.compile(r"core\d+\.cubecore|(AI[CV] )?BLOCK|AI CORE|warp\.core.*")


def _recognises(survey: Survey) -> bool:
    if survey.has_process(_NO_SIMULATOR_HAS):
        return True
    has_flags = any(name.upper().endswith(("_FLAG", "_EVENT")) for name in survey.names)
    if has_flags or survey.has_process(_ONLY_SIMULATOR_HAS) or not survey.has_process(_CORE):
        return False
    # Vector cores are named as in the simulator, which alone has a scalar lane beside addresses.
    has_scalar = any(track.thread.upper().startswith("SCALAR") for track in survey.tracks)
    is_busy_bits = not survey.has_addresses and any(track.thread in survey.names for track in survey.tracks)
    return is_busy_bits or (not has_scalar and any(name.startswith("Instr") for name in survey.names))


def _place(track: DialectTrack, hint: str) -> LanePlace:
    if _CORE.fullmatch(track.process):
        return on_core(track.process, track.thread)
    if _BLOCKS.fullmatch(track.process):
        return LanePlace(track.process, track.thread, "other", side_named(track.process), rank=1)
    return plain_lane(track)


DIALECT = Dialect(
    name="msopprof",
    producer="msprof op",
    unit="us",
    recognises=_recognises,
    place=_place,
    kind=instruction_kind,
    mode="board",
    sampled=True,
)
