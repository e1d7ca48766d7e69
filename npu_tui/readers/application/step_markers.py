"""The events of a timeline that mark steps: the profiler's own, or else the user's mstx ranges."""

import re

import numpy as np
from numpy.typing import NDArray

from npu_tui.model.trace import Trace
from npu_tui.readers.application.timeline import EventRole, StepMarker, lane_indexes
from npu_tui.readers.dialects.application import DEVICES

_PROFILER_STEP = re.compile(r"ProfilerStep#(\d{1,9})")
STEP_RANGE = re.compile(
    r"(?i)(?:(?:train|training|decode|prefill|infer|inference|eval|model|engine)[ _-]?)?"
    r"(?:step|iter|iteration)(?:[ _#:=-]*(\d{1,9}))?|(?:decode|prefill)(?:[ _#:=-]*\d{1,9})?"
)
"""What users call an mstx range around a step. Older exports write `Iteration 3` on their Step Trace lane."""


def step_markers(trace: Trace, role: NDArray[np.uint8]) -> tuple[StepMarker, ...]:
    events = trace.events
    if numbers := _numbers(trace, _PROFILER_STEP):
        rows = np.flatnonzero(np.isin(events.name, list(numbers))).tolist()
        return tuple(StepMarker(int(numbers[int(events.name[row])]), int(events.start[row])) for row in rows)
    numbers = _numbers(trace, STEP_RANGE)
    if not numbers:
        return ()
    is_range = np.isin(role, (EventRole.OTHER, EventRole.OPERATOR)) & (events.end > events.start)
    ranges = np.flatnonzero(is_range & np.isin(events.name, list(numbers)))
    lanes_on_device = np.array([bool(DEVICES.fullmatch(core.name)) for core, _ in trace.lanes()])
    on_device = ranges[lanes_on_device[lane_indexes(trace)[ranges]]]
    # A range on the device holds its tasks exactly, where the host may run a step ahead.
    rows = _outermost(trace, on_device if len(on_device) else ranges)
    written = [numbers[int(events.name[row])] for row in rows]
    is_numbered = all(written) and len(set(written)) == len(written)
    if not is_numbered and len(rows) < 2:
        return ()
    chosen = map(int, written) if is_numbered else range(1, len(rows) + 1)
    return tuple(
        StepMarker(number, int(events.start[row]), on_device=len(on_device) > 0)
        for number, row in zip(chosen, rows, strict=True)
    )


def _numbers(trace: Trace, pattern: re.Pattern[str]) -> dict[int, str]:
    """By the index of each name that matches: the number in it, which may be empty."""
    matches = enumerate(map(pattern.fullmatch, trace.names))
    return {index: match[1] or "" for index, match in matches if match}


def _outermost(trace: Trace, rows: NDArray[np.intp]) -> list[int]:
    start, end = trace.events.start, trace.events.end
    kept: list[int] = []
    for row in rows[np.lexsort((-end[rows], start[rows]))].tolist():
        if not kept or start[row] >= end[kept[-1]]:
            kept.append(row)
    return kept
