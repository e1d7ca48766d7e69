"""PyPTO's swimlanes: tasks per core, not pipes, with their dependencies as flows.

Left out: the placeholder tasks of `Fake Core_0`, and the `Scheduler View`, which repeats every task.
"""

import re

from npu_tui.model.language import marked
from npu_tui.model.warnings import CaptureWarning
from npu_tui.readers.dialects.dialect import Dialect, DialectTrack, plain_lane, side_named
from npu_tui.readers.traces.lanes import LanePlace

_VIEW = re.compile(r"(Machine|Worker|AICore) View")
"""Until June 2026, `Worker View` was `AICore View` and `Scheduler View` was `AICPU View`."""
_BLOCK = re.compile(r"block\d+")
_CORE = re.compile(r"AI[CV]\d?[_ ]\(?\w+\)?")
"""`AIC_3`, `AIC (core0)` or `AIV1 (core25)`."""

UNIT_ASSUMED = CaptureWarning(
    "unit_assumed", marked("This kind of task file does not state its unit; us is assumed.")
)


def task_lane(core: str) -> LanePlace | None:
    """The lane of a core such as `AIC_3`, in a group with the others of its side."""
    side = side_named(core) if _CORE.match(core) else None
    return side and LanePlace(f"{side} cores", core, "task", side)


def _place(track: DialectTrack, hint: str) -> LanePlace | None:
    if _VIEW.fullmatch(track.process):
        if track.thread.startswith("Fake Core"):
            return None
        return task_lane(track.thread) or plain_lane(track)
    # CANN's PyPTO has an `AICPU View` too, of the AI CPU's own threads.
    if track.process == "Scheduler View" or (track.process == "AICPU View" and task_lane(track.thread)):
        return None
    return plain_lane(track)


def _is_dependency(category: str, name: str) -> bool:
    return category == "machine-view-last-dep" or (
        category == "flow" and name in ("dependency", "hb_violation")
    )


PYPTO = Dialect(
    name="pypto-swimlane",
    producer="PyPTO swimlane",
    unit="us",
    recognises=lambda survey: survey.has_process(_VIEW),
    place=_place,
    mode="board",
    spans_kernel=True,
    has_counter_tracks=True,
    is_dependency=_is_dependency,
    flow_tolerance=2e-3,
)

BLOCKS = Dialect(
    name="pypto-blocks",
    producer="PyPTO swimlane",
    unit="us",
    recognises=lambda survey: survey.has_process(_BLOCK) and survey.has_thread(_CORE),
    place=lambda track, hint: task_lane(f"{track.thread} {track.process}") or plain_lane(track),
    spans_kernel=True,
    caveats=(UNIT_ASSUMED,),
)
