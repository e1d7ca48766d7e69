"""The desktop viewer's two invented files: its demo, in nanoseconds, and its emulate fixture."""

import re

from npu_tui.model.pipes import pipe_named
from npu_tui.readers.dialects.dialect import Dialect, DialectTrack, Survey, on_core, plain_lane
from npu_tui.readers.dialects.instructions import instruction_kind
from npu_tui.readers.traces.lanes import LanePlace

_DEMO_THREAD = re.compile(r"(Core\d+\.(?:Cube|Vec\d))/(\w+)", re.IGNORECASE)
_EMULATE_PROCESS = re.compile(r"AI[CV]\d*", re.IGNORECASE)


def _place_demo(track: DialectTrack, hint: str) -> LanePlace:
    match = _DEMO_THREAD.fullmatch(track.thread)
    return on_core(match[1], match[2]) if match else plain_lane(track)


def _recognises_emulate(survey: Survey) -> bool:
    return any(
        _EMULATE_PROCESS.fullmatch(track.process) and pipe_named(track.thread) for track in survey.tracks
    )


DEMO = Dialect(
    name="viewer-demo",
    producer="viewer demo",
    unit="ns",
    recognises=lambda survey: survey.has_thread(_DEMO_THREAD),
    place=_place_demo,
    kind=instruction_kind,
    synthetic=True,
)

EMULATE = Dialect(
    name="viewer-emulate",
    producer="viewer emulate file",
    unit="us",
    recognises=_recognises_emulate,
    place=lambda track, hint: on_core(track.process, track.thread),
    kind=instruction_kind,
    mode="simulator",
)
