"""PyPTO's bare list of tasks per core, which is no Chrome trace and has no dependencies."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.errors import InputError
from npu_tui.model.language import tr
from npu_tui.model.text import printable
from npu_tui.model.trace import PS_PER_US
from npu_tui.readers.chrome.columns import Interner
from npu_tui.readers.context import ReadContext
from npu_tui.readers.dialects.swimlane import UNIT_ASSUMED, task_lane
from npu_tui.readers.discovery.roles import Member
from npu_tui.readers.streams import read_json
from npu_tui.readers.traces.lanes import LanePlace, trace_of_tasks

_LONGEST_US = 1e12
_LARGEST_TIME = 1e20


class _Task(Struct, rename="camel"):
    exec_start: float
    exec_end: float
    task_id: int | str = ""
    task_name: str | None = None
    semantic_label: str | None = None


class _Core(Struct, rename="camel"):
    core_type: str
    tasks: list[_Task] = []


def read_task_list(root: str, members: Sequence[Member], context: ReadContext) -> Capture:
    file = members[0].file
    cores = [
        core for core in read_json(file, list[_Core]) if core.tasks and not core.core_type.startswith("Fake")
    ]
    tasks = [(core, task) for core in cores for task in core.tasks]
    if not tasks:
        raise InputError(file.path, tr("lists no task"))
    times = np.array([(task.exec_start, task.exec_end) for _, task in tasks])
    if not np.abs(times).max() < _LARGEST_TIME:
        raise InputError(file.path, tr("its times cannot be true"))
    times -= times.min()
    if not (times[:, 0] <= times[:, 1]).all() or not times.max() < _LONGEST_US:
        raise InputError(file.path, tr("a task ends before it starts, or its times cannot be true"))
    start, end = np.rint(times.T * PS_PER_US).astype(np.int64)
    places, names = Interner(), Interner()
    lanes = (
        task_lane(core.core_type) or LanePlace("other", core.core_type, "other", rank=1) for core, _ in tasks
    )
    lane = places.column(lanes)
    name = names.column(
        (task.task_name or task.semantic_label or f"task {task.task_id}" for _, task in tasks)
    )
    trace = trace_of_tasks(file.path, "task-list", "us", list(places), lane, start, end, list(names), name)
    kernel = Kernel(
        name=printable(file.name.split(".")[0]),
        named=False,
        chip=context.chip,
        durations_us=np.array([times.max()] if times.max() > 0 else []),
        timing="trace",
        traces=(trace,),
        warnings=(UNIT_ASSUMED.translated(),),
    )
    return Capture(path=root, producer="PyPTO swimlane", kernels=(kernel,))
