"""The call to CANN in which the host sits while the device idles."""

import numpy as np
from msgspec import Struct

from npu_tui.analysis.application.gaps import GapCause, IdleGaps
from npu_tui.model.intervals import Intervals, Ticks
from npu_tui.model.trace import PS_PER_US, Trace

_CANN_PROCESSES = ("CANN", "AscendCL", "Runtime")
_LAUNCH = "Node@launch"


class HostWait(Struct, frozen=True):
    call: str
    """Such as `aclopCompileAndExecute`."""
    calls: int
    idle_us: float


def longest_host_wait(gaps: IdleGaps) -> HostWait | None:
    """A call holds those that it makes, so the outermost is named. Gaps before a queued task do not count."""
    trace, is_hosts = gaps.capture.streams, gaps.cause != GapCause.QUEUED
    if trace is None or not len(rows := _launching_threads_calls(trace)):
        return None
    idle, events = Intervals.merged(gaps.start[is_hosts], gaps.end[is_hosts]), trace.events
    rows = rows[idle.covered_until(events.end[rows]) > idle.covered_until(events.start[rows])]
    rows = rows[np.argsort(events.name[rows], kind="stable")]
    names, firsts = np.unique(events.name[rows], return_index=True)
    waits = []
    for name, own in zip(names.tolist(), np.split(rows, firsts[1:]), strict=False):
        within = Intervals.merged(events.start[own], events.end[own])
        ticks = int((idle.covered_until(within.end) - idle.covered_until(within.start)).sum())
        if trace.names[name] != _LAUNCH:
            waits.append(HostWait(trace.names[name].rpartition("@")[2], len(own), ticks / PS_PER_US))
    return max(waits, key=lambda wait: wait.idle_us, default=None)


def _launching_threads_calls(trace: Trace) -> Ticks:
    """A thread that launches nothing may sit in one call all the time, and holds nothing up."""
    threads = [
        np.arange(lane.first, lane.stop) for core, lane in trace.lanes() if core.name in _CANN_PROCESSES
    ]
    launch = trace.names.index(_LAUNCH) if _LAUNCH in trace.names else None
    launching = [rows for rows in threads if (trace.events.name[rows] == launch).any()]
    return np.concatenate([np.zeros(0, np.int64), *(launching or threads)])
