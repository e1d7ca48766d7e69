"""When each device worked, and the time in which it neither worked nor can be said to have idled."""

import numpy as np
from msgspec.structs import replace

from npu_tui.model.arrays import unique
from npu_tui.model.capture import DeviceTime
from npu_tui.model.counters import Values
from npu_tui.model.intervals import NO_INTERVALS, Intervals, Ticks
from npu_tui.model.language import tr
from npu_tui.model.trace import PS_PER_US, Trace
from npu_tui.readers.application.tasks import Mask, Tasks, device_indexes
from npu_tui.readers.chrome.columns import Interner
from npu_tui.readers.dialects.application import DEVICE, TaskRole
from npu_tui.readers.traces.lanes import LanePlace, trace_of_tasks
from npu_tui.readers.warning_log import WarningLog

_RECORDED_SHARE = 0.1
"""A graph's replay with less work than this in it was not recorded."""
_WORTH_A_WARNING = 0.1


def device_times(work: Tasks, everything: Tasks, origin_ns: int, log: WarningLog) -> tuple[DeviceTime, ...]:
    """`everything` also has the runtime's own tasks, if the files do."""
    if work.start_ns is None or not len(work):
        return (DeviceTime(None, NO_INTERVALS, NO_INTERVALS),)
    (start, end), (numbers, index) = work.span(origin_ns), device_indexes(work)
    computes, devices = work.role == TaskRole.KERNEL, []
    has_runtime_tasks = everything.start_ns is not None and bool((everything.role > TaskRole.LINK).any())
    for place, number in enumerate(numbers):
        own = index == place
        compute, communication = (
            Intervals.merged(start[rows], end[rows]) for rows in (own & computes, own & ~computes)
        )
        device = DeviceTime(number, compute, communication)
        if has_runtime_tasks and len(busy := Intervals.merged(start[own], end[own])):
            is_own = (everything.identifier("device") == number) | (len(numbers) == 1)
            others = everything.take(np.flatnonzero(is_own))
            device = replace(device, unrecorded=_unrecorded_replays(others, busy, origin_ns))
            _warn_of_unseen_work(device.unrecorded, others, busy, origin_ns, log)
        devices.append(device)
    return tuple(devices)


def _unrecorded_replays(tasks: Tasks, busy: Intervals, origin_ns: int) -> Intervals:
    """A stream starts a graph, and then waits while the graph's own streams run it."""
    stream = tasks.identifier("stream")
    order = np.argsort(stream, kind="stable")
    order = order[tasks.role[order] != TaskRole.CONTROL]
    first, then = order[:-1], order[1:]
    replays = (tasks.role[first] == TaskRole.GRAPH) & (stream[first] == stream[then])
    start, end = tasks.span(origin_ns)
    start, end = start[first], np.where(tasks.role[then] == TaskRole.WAIT, end[then], end[first])
    start, end = (times[replays].clip(busy.start[0], busy.end[-1]) for times in (start, end))
    is_empty = busy.covered_until(end) - busy.covered_until(start) < _RECORDED_SHARE * (end - start)
    return Intervals.merged(start[is_empty], end[is_empty])


def _warn_of_unseen_work(
    unrecorded: Intervals, tasks: Tasks, busy: Intervals, origin_ns: int, log: WarningLog
) -> None:
    span = int(busy.end[-1] - busy.start[0])
    figures = {"span": f"{span / PS_PER_US:,.0f}"}
    if len(unrecorded):
        message = tr(
            "{time} of the {span} us lie in the replay of a graph (MODEL_EXECUTE, then NOTIFY_WAIT) whose "
            "kernels were not recorded. That is not counted as idle time. Profile it without graphs.",
            time=f"{unrecorded.total / PS_PER_US:,.0f}",
            **figures,
        )
        log.warn("graph_not_recorded", message, len(unrecorded))
    copying = np.isin(tasks.role, (TaskRole.COPY, TaskRole.LINK))
    copies = Intervals.merged(
        *(times[copying].clip(busy.start[0], busy.end[-1]) for times in tasks.span(origin_ns))
    )
    bare = copies.total - int((busy.covered_until(copies.end) - busy.covered_until(copies.start)).sum())
    if bare > _WORTH_A_WARNING * span:
        message = tr(
            "For {time} of the {span} us the device only copies memory. That counts as idle time, as it does "
            "in the profiler's own figures.",
            time=f"{bare / PS_PER_US:,.0f}",
            **figures,
        )
        log.warn("copies_while_idle", message)


def gaps_us(work: Tasks, devices: tuple[DeviceTime, ...], origin_ns: int) -> Values:
    """How long its device had run nothing when each task began. NaN where that is not known."""
    gaps = np.full(len(work), np.nan)
    if work.start_ns is None:
        return gaps
    (start, end), (_, index) = work.span(origin_ns), device_indexes(work)
    for place, device in enumerate(devices):
        rows = np.flatnonzero(index == place)
        since: Ticks = np.maximum.accumulate(end[rows])[:-1]
        until = np.maximum(start[rows[1:]], since)
        is_known = device.unrecorded.covered_until(until) == device.unrecorded.covered_until(since)
        gaps[rows[1:]] = np.where(is_known, (until - since) / PS_PER_US, np.nan)
    return gaps


def beside_us(work: Tasks, on_cores: Mask, origin_ns: int) -> Values:
    """For how long other streams' tasks ran on its device's AI cores during each task. Empty if none did."""
    stream = work.identifier("stream")
    if work.start_ns is None or not np.diff(stream[on_cores]).any():
        return np.zeros(0)
    (start, end), (_, device) = work.span(origin_ns), device_indexes(work)
    beside = np.zeros(len(work))
    for place in unique(device[on_cores]).tolist():
        rows = np.flatnonzero(on_cores & (device == place))
        rows = rows[np.argsort(stream[rows], kind="stable")]
        by_stream = np.split(rows, np.flatnonzero(np.diff(stream[rows])) + 1)
        if len(by_stream) > 1:
            shared = _covered_twice([Intervals.merged(start[own], end[own]) for own in by_stream])
            beside[rows] = (shared.covered_until(end[rows]) - shared.covered_until(start[rows])) / PS_PER_US
    return beside if beside.any() else np.zeros(0)


def _covered_twice(streams: list[Intervals]) -> Intervals:
    """Two are open wherever one starts before the end that precedes it in order."""
    start = np.sort(np.concatenate([each.start for each in streams]))
    end = np.sort(np.concatenate([each.end for each in streams]))
    return Intervals.merged(start[1:], end[:-1])


def stream_trace(root: str, work: Tasks, origin_ns: int) -> Trace:
    """A lane for each stream, for where there is no timeline. An event's `serial` is its task's row."""
    (numbers, device), stream = device_indexes(work), work.identifier("stream").astype(np.int64)
    stream[(stream < 0) & (work.role != TaskRole.KERNEL)] = -2
    keys, lane = np.unique((device.astype(np.int64) << 32) + stream + 2, return_inverse=True)
    places = []
    for index, own in (divmod(key, 1 << 32) for key in keys.tolist()):
        title = {0: "Communication", 1: "Tasks"}.get(own, f"Stream {own - 2}")
        places.append(LanePlace(DEVICE if len(numbers) == 1 else f"Device {numbers[index]}", title, "task"))
    names = Interner()
    name = names.column(head.name for head in work.heads)[work.head]
    return trace_of_tasks(root, "application", "us", places, lane, *work.span(origin_ns), list(names), name)
