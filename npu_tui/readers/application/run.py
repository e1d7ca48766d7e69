"""Joins an application's tasks to its timeline, and gives its kernels, launches, steps and collectives."""

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from npu_tui.model.application import UNKNOWN, Application, Launches, TaskClass
from npu_tui.model.capture import Capture
from npu_tui.model.language import tr
from npu_tui.model.trace import Indexes
from npu_tui.readers.application.collectives import collectives_of
from npu_tui.readers.application.device_time import beside_us, device_times, gaps_us, stream_trace
from npu_tui.readers.application.fused_communication import mark_fused_communication
from npu_tui.readers.application.hardware import StatedHardware
from npu_tui.readers.application.host_calls import host_calls
from npu_tui.readers.application.identity import with_types
from npu_tui.readers.application.kernels import Grouped, group_kernels, kind_of
from npu_tui.readers.application.sources import Sources
from npu_tui.readers.application.steps import marked_steps, with_structure
from npu_tui.readers.application.tasks import Tasks, device_indexes, plausible_tasks, working_tasks
from npu_tui.readers.application.timeline import RunEvents, same_tasks
from npu_tui.readers.context import ReadContext
from npu_tui.readers.dialects.application import TaskRole
from npu_tui.readers.warning_log import WarningLog

_CLASSES = {"aicpu": TaskClass.AI_CPU, "other": TaskClass.OTHER}


def capture_of_tasks(root: str, sources: Sources, context: ReadContext, log: WarningLog) -> Capture:
    """For sources with a table, a timeline or task times."""
    context.monitor.step(tr("Grouping launches"))
    work, everything, timeline = _tasks(root, sources, log)
    first_ns = int(work.start_ns[0]) if work.start_ns is not None and len(work) else None
    origin_ns = timeline.origin_ns if timeline else first_ns
    zero_ns = origin_ns or 0
    # Without a table, a collective is known only as time that the device spends on communication.
    listed = work.role <= (TaskRole.COLLECTIVE if sources.table else TaskRole.KERNEL)
    work.heads = with_types(work.heads)
    mark_fused_communication(work)
    devices = device_times(work, everything, zero_ns, log)
    stated = sources.hardware.completed(StatedHardware(clock_mhz=timeline.clock_mhz if timeline else None))
    idle_before_us = gaps_us(work, devices, zero_ns)
    task_class = _task_classes(work)
    shared_us = beside_us(work, task_class == TaskClass.AI_CORE, zero_ns)
    grouped = group_kernels(work, listed, idle_before_us, shared_us, stated, context.chip)
    streams, event = timeline.trace if timeline else None, work.identifier("event")
    if (
        timeline is None
        and first_ns is not None
        and (streams := log.attempt(stream_trace, root, work, zero_ns))
    ):
        event[streams.events.serial] = np.arange(len(work))
    host = host_calls(timeline, event) if timeline else None
    launches = _launches(work, grouped, task_class, event, zero_ns)
    step = marked_steps(launches, host, timeline.steps if timeline else (), sources.steps)
    launches = with_structure(replace(launches, step=step), grouped.kernels, idle_before_us)
    application = Application(
        launches=launches,
        host=host,
        steps=sources.steps,
        collectives=collectives_of(work, launches, timeline, sources.collectives),
        origin_ns=origin_ns,
    )
    return Capture(
        path=root,
        producer="msprof",
        kernels=grouped.kernels,
        devices=devices,
        streams=streams,
        application=application,
    )


def _tasks(root: str, sources: Sources, log: WarningLog) -> tuple[Tasks, Tasks, RunEvents | None]:
    """The work, all tasks with the runtime's own, and the timeline if it is of the same run."""
    timeline = sources.timeline
    everything = timeline.tasks() if timeline else sources.task_times
    if sources.table is None:
        assert everything is not None
        if timeline and len(everything):
            everything = plausible_tasks(everything, root, log)
        work = working_tasks(everything)
        note = tr("There is no op_summary or kernel_details beside this file: kernels have durations only.")
        log.warn("no_task_table", note if len(work) else tr("No kernel ran on the device."))
        return work, everything, timeline
    work = working_tasks(sources.table)
    if timeline is None or everything is None or work.start_ns is None:
        return work, work, timeline
    same = same_tasks(work, everything)
    if len(work) and (same == UNKNOWN).all():
        log.warn("timeline_unrelated", tr("The timeline has none of the table's tasks, and is not used."))
        return work, work, None
    work.numbers["event"] = np.where(same == UNKNOWN, np.nan, everything.number("event")[same])
    return work, everything, timeline


def _task_classes(work: Tasks) -> NDArray[np.uint8]:
    classes = [_CLASSES.get(kind_of(head.task_type) or "", TaskClass.AI_CORE) for head in work.heads]
    task_class = np.array(classes, np.uint8)[work.head]
    task_class[work.role != TaskRole.KERNEL] = TaskClass.COMMUNICATION
    return task_class


def _launches(
    work: Tasks, grouped: Grouped, task_class: NDArray[np.uint8], event: Indexes, origin_ns: int
) -> Launches:
    return Launches(
        start=None if work.start_ns is None else work.span(origin_ns)[0],
        duration=work.length,
        kernel=grouped.kernel,
        counted=grouped.counted,
        task_class=task_class,
        device=device_indexes(work)[1],
        stream=work.identifier("stream"),
        step=work.identifier("step"),
        layer=np.full(len(work), UNKNOWN, np.int32),
        is_backward=np.zeros(len(work), bool),
        event=event,
    )
