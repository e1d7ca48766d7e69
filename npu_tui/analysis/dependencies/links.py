"""Pairs of events of which one waits for the other, to be drawn as connectors."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from npu_tui.analysis.dependencies.chains import Step, WaitChain
from npu_tui.model.application import UNKNOWN, Application
from npu_tui.model.arrays import unique
from npu_tui.model.intervals import Ticks
from npu_tui.model.language import in_sequence, tr
from npu_tui.model.trace import Indexes, Trace
from npu_tui.model.units import ticks

_MOST_LINKS = 64


class Link(NamedTuple):
    source: int
    target: int
    is_minor: bool = False


class Hops(Struct, frozen=True, eq=False):
    """Where a path goes from one lane to another, in order of time."""

    time: Ticks
    source: Indexes
    target: Indexes


def path_hops(trace: Trace, path: Indexes) -> Hops:
    lane = trace.lane_numbers(path)
    leaves = np.flatnonzero(lane[1:] != lane[:-1])
    return Hops(np.maximum.accumulate(trace.events.end[path[leaves]]), path[leaves], path[leaves + 1])


def task_links(trace: Trace, event: int) -> list[Link]:
    """The inputs of a task that ended last, and the first tasks that take its output."""
    sources, targets = trace.dependencies.link_source, trace.dependencies.link_target
    inputs, outputs = unique(sources[targets == event]), unique(targets[sources == event])
    inputs = inputs[np.argsort(-trace.events.end[inputs])[:_MOST_LINKS]]
    outputs = outputs[np.argsort(trace.events.start[outputs])[:_MOST_LINKS]]
    return [
        *(Link(source, event, is_minor=True) for source in inputs.tolist()),
        *(Link(event, target, is_minor=True) for target in outputs.tolist()),
    ]


def launch_of(application: Application, event: int) -> int | None:
    """The first row of `Launches` of which the event is the task, the launch call or the operator."""
    launches, host = application.launches, application.host
    if launches is None or host is None:
        return None
    rows = np.flatnonzero(
        (launches.event == event) | (host.launch_event == event) | (host.operator_event == event)
    )
    return int(rows[0]) if len(rows) else None


def launch_chain(trace: Trace, application: Application, row: int) -> WaitChain | None:
    """From a task to its launch call, and on to the operator that asked for it."""
    launches, host = application.launches, application.host
    if launches is None or host is None or (task := int(launches.event[row])) == UNKNOWN:
        return None
    launch, operator = int(host.launch_event[row]), int(host.operator_event[row])
    steps, waiting = [], task
    if launch != UNKNOWN:
        lead = int(trace.events.start[task] - trace.events.end[launch])
        phrase = tr("The task began before its launch call ended.")
        if lead >= 0:
            phrase = tr("The launch call ended {time} before the task began.", time=ticks(trace, lead))
        steps.append(Step(task, launch, "issue", phrase))
        waiting = launch
    if operator != UNKNOWN:
        phrase = tr("{operator} asked for it.", operator=trace.name_of(operator))
        if host.line[row] != UNKNOWN:
            line = host.names[host.line[row]].rpartition("/")[2]
            phrase = tr("{operator} asked for it, from {line}.", operator=trace.name_of(operator), line=line)
        steps.append(Step(waiting, operator, "issue", phrase))
    return WaitChain(tuple(steps), in_sequence(step.phrase for step in steps)) if steps else None
