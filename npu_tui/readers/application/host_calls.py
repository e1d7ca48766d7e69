"""Follows each task back to the host: when it was asked for and launched, and by which operator and line."""

import re
import sys
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from npu_tui.model.application import NO_TIME, UNKNOWN, HostCalls
from npu_tui.model.intervals import Ticks
from npu_tui.model.trace import Indexes
from npu_tui.readers.application.timeline import EventRole, Flows, RunEvents
from npu_tui.readers.chrome.columns import Interner

_MODULE = "nn.Module: "
_LAUNCH = "Node@launch"
_FRAME = re.compile(r"(.+\.py)\(\d+\): ")
_INSTALLED = re.compile(r".*/(?:(?:site|dist)-packages|lib(?:64)?/python[\d.]+)/")
_LIBRARIES = sys.stdlib_module_names | {"torch", "torch_npu", "triton"}
_ROUNDING = 1000
"""In ticks. A duration has more digits than a start, so an event may end just before a point in it."""


class _Choice(NamedTuple):
    is_wanted: Callable[[str], object]
    """A test of an event's name."""
    outermost: bool = False


_OPERATOR_CHOICES = (
    _Choice(lambda name: name.startswith("aten::"), outermost=True),
    _Choice(re.compile(r"(?!autograd::|torch::)\w+::\w").match, outermost=True),
    _Choice(lambda name: not name.startswith("ProfilerStep#")),
)
"""What the user called. Other ranges, such as an optimizer's step, hold many such calls."""


class _Points:
    """The instants on the host's threads that tasks were asked for at."""

    def __init__(self, timeline: RunEvents, flows: Flows, task_events: Indexes) -> None:
        self._timeline = timeline
        flow_of = np.full(len(timeline.role) + 1, UNKNOWN, np.int32)
        flow_of[flows.task] = np.arange(len(flows.task))
        flow = flow_of[task_events]
        self.time: Ticks = np.append(flows.time, NO_TIME)[flow]
        lane_of = np.append(flows.lane, UNKNOWN)[flow]
        lanes = [lane for _, lane in timeline.trace.lanes()]
        order = np.lexsort((self.time, lane_of))
        indexes, firsts = np.unique(lane_of[order], return_index=True)
        groups = zip(indexes.tolist(), np.split(order, firsts[1:]), strict=False)
        self._by_lane = [(lanes[index], rows) for index, rows in groups if index != UNKNOWN]

    def holder(self, role: EventRole, *choices: _Choice) -> Indexes:
        """For each point, the event around it by the first choice that has one, or `UNKNOWN`."""
        found, trace = np.full(len(self.time), UNKNOWN, np.int32), self._timeline.trace
        events = trace.events
        for lane, rows in self._by_lane:
            own = lane.first + np.flatnonzero(self._timeline.role[lane.first : lane.stop] == role.value)
            names = np.flatnonzero(np.bincount(events.name[own])).tolist()
            for is_wanted, outermost in choices:
                rows = rows[found[rows] == UNKNOWN]
                wanted = own[
                    np.isin(events.name[own], [each for each in names if is_wanted(trace.names[each])])
                ]
                found[rows] = _holders(
                    wanted, events.start[wanted], events.end[wanted], self.time[rows], outermost
                )
        return found


def _holders(events: NDArray[np.intp], start: Ticks, end: Ticks, times: Ticks, outermost: bool) -> Indexes:
    """Each event is painted over the ascending `times` that it holds, the winner last."""
    first, stop = np.searchsorted(times, start), np.searchsorted(times, end + _ROUNDING)
    order = np.flatnonzero(stop > first)
    order = order[np.argsort((end - start)[order] * (1 if outermost else -1), kind="stable")]
    first, stop, winner = first[order], stop[order], np.full(len(times), UNKNOWN)
    holds_one = stop - first == 1
    for rank in np.flatnonzero(~holds_one).tolist():
        winner[first[rank] : stop[rank]] = rank
    # Most hold only their own task's time, and need no loop.
    np.maximum.at(winner, first[holds_one], np.flatnonzero(holds_one))
    return np.append(events[order], UNKNOWN)[winner].astype(np.int32)


@lru_cache(4096)
def _user_frame(frame: str) -> str:
    """The frame without the path of an installed package. Empty if it is Python's or the framework's own."""
    short = _INSTALLED.sub("", frame.strip().removesuffix(";"))
    match = _FRAME.match(short)
    return short if match and match[1].partition("/")[0].removesuffix(".py") not in _LIBRARIES else ""


def _user_line(stack: str) -> str:
    return next(filter(None, map(_user_frame, re.split("[;\n]", stack))), "")


def host_calls(timeline: RunEvents, task_events: Indexes) -> HostCalls | None:
    """For each of these events, of which some may be `UNKNOWN`. None if no flow leads to any."""
    calls, launches = (_Points(timeline, flows, task_events) for flows in (timeline.calls, timeline.launches))
    if (calls.time == NO_TIME).all() and (launches.time == NO_TIME).all():
        return None
    operator = calls.holder(EventRole.OPERATOR, *_OPERATOR_CHOICES)
    launch = launches.holder(EventRole.CANN_CALL, _Choice(lambda name: name == _LAUNCH), _Choice(bool))
    module = calls.holder(EventRole.FRAME, _Choice(lambda name: name.startswith(_MODULE)))
    function = calls.holder(EventRole.FRAME, _Choice(_user_frame))
    trace, names = timeline.trace, Interner()

    def named(
        events: Indexes, column: Indexes, texts: tuple[str, ...], shown: Callable[[str], str]
    ) -> Indexes:
        distinct, which = np.unique(np.where(events == UNKNOWN, UNKNOWN, column[events]), return_inverse=True)
        labels = ("" if each == UNKNOWN else shown(texts[each]) for each in distinct.tolist())
        return np.array([names[label] if label else UNKNOWN for label in labels], np.int32)[which]

    # A call stack has the line of the call. A function's own event has only the line where it begins.
    line = named(operator, timeline.note, timeline.notes, _user_line)
    return HostCalls(
        called=calls.time,
        launched=np.where(launch == UNKNOWN, launches.time, trace.events.end[launch]),
        operator=named(operator, trace.events.name, trace.names, str),
        module=named(module, trace.events.name, trace.names, lambda name: name.removeprefix(_MODULE)),
        line=np.where(line == UNKNOWN, named(function, trace.events.name, trace.names, _user_frame), line),
        names=tuple(names),
        operator_event=operator,
        launch_event=launch,
    )
