"""msprof's and torch_npu's whole-application traces, and what each task on a device's stream is for."""

import re
from enum import IntEnum
from functools import lru_cache

from npu_tui.model.regex import Regex
from npu_tui.model.trace import Kind
from npu_tui.readers.dialects.dialect import Dialect, DialectTrack, plain_lane
from npu_tui.readers.traces.lanes import LanePlace

DEVICE = "Ascend Hardware"
DEVICES = re.compile(rf"{DEVICE}( \d+)?")
"""Where there are several, the reader adds each one's number."""
COMMUNICATION = Regex("HCCL|Communication", re.IGNORECASE)


class TaskRole(IntEnum):
    KERNEL = 0
    COLLECTIVE = 1
    HELPER = 2
    """The AI CPU or vector task that drives a collective."""
    LINK = 3
    """A transfer that only a collective makes."""
    COPY = 4
    WAIT = 5
    GRAPH = 6
    """It starts a recorded graph, which its stream then waits for."""
    CONTROL = 7


_RUNTIME_TASKS = tuple(
    (role, Regex(pattern))
    for role, pattern in (
        (TaskRole.WAIT, r"(EVENT|NOTIFY|CAPTURE|MEM|VALUE|STREAM|CNT_?NOTIFY|IPC)_?WAIT|WAIT_(EVENT|VALUE)"),
        (TaskRole.GRAPH, r"MODEL_?EXECUTE"),
        (TaskRole.LINK, r"REDUCE_?(ASYNC|INLINE)|RDMA|UB_?DMA"),
        (TaskRole.COPY, r"MEM_?CO?PY|MEMSET_?ASYNC|SDMA|PCIE_?DMA"),
        (
            TaskRole.CONTROL,
            r"(EVENT|NOTIFY|CAPTURE)_?(RECORD|RESET)|PROFIL(ING|ER)|STEP_?TRACE|MSTX|TASK_TIMEOUT|MODEL_|"
            r"PLACE_?HOLDER|STREAM_?(ACTIVE|SWITCH|LABEL)|LABEL_|WRITE_?VALUE|MEM_WRITE|NOP$|MAINTENANCE|"
            r"END_?GRAPH|DEVICE_RINGBUFFER|WRITE_BACK",
        ),
    )
)
_RUNS_A_KERNEL = Regex(r"AI_?(CORE|VECTOR|CPU)|AI[CV]$|MIX_|KERNEL|DSA")
_HELPERS = ("AicpuKernel", "AivKernel")
"""msprof's own split of a run leaves these out of compute too."""
_KINDS = {TaskRole.WAIT: Kind.WAIT, TaskRole.GRAPH: Kind.SYNC, TaskRole.CONTROL: Kind.SYNC}


@lru_cache(1024)
def _role_by_word(word: str) -> TaskRole | None:
    """Versions spell one type as `NOTIFY_WAIT`, `Notify Wait` or `NOTIFY_WAIT_SQE`."""
    plain = word.upper().replace(" ", "_")
    if COMMUNICATION.fullmatch(plain):
        return TaskRole.COLLECTIVE
    if _RUNS_A_KERNEL.match(plain):
        return TaskRole.KERNEL
    return next((role for role, pattern in _RUNTIME_TASKS if pattern.match(plain)), None)


def task_role(name: str, task_type: str) -> TaskRole:
    """A task with no operator behind it bears the name of its type. Old versions type all as `Other`."""
    if name.endswith(_HELPERS):
        return TaskRole.HELPER
    if name.startswith("hcom_"):
        return TaskRole.COLLECTIVE
    by_type = _role_by_word(task_type)
    if by_type in (TaskRole.KERNEL, TaskRole.COLLECTIVE):
        return by_type
    is_runtime_word = name.isupper() or " " in name or name.endswith("Async") or name == task_type
    if is_runtime_word and (by_name := _role_by_word(name)) is not None:
        return by_name
    if by_type is not None:
        return by_type
    return TaskRole.CONTROL if name.lower() == task_type.lower() else TaskRole.KERNEL


def task_kind(name: str, task_type: str) -> Kind:
    return _KINDS.get(task_role(name, task_type), Kind.WORK)


def _place(track: DialectTrack, hint: str) -> LanePlace:
    if DEVICES.fullmatch(track.process):
        stream = f"Stream {track.tid}" if track.thread == track.tid else track.thread
        return LanePlace(track.process, stream, "task", rank=-1)
    return plain_lane(track)


def _kind(name: str, category: str, hint: str) -> Kind:
    """The host's events have a category, and the device's have none."""
    return Kind.WORK if category and not hint.isupper() else task_kind(name, hint)


DIALECT = Dialect(
    name="application",
    producer="msprof",
    unit="us",
    recognises=lambda survey: survey.has_process(DEVICES),
    place=_place,
    kind=_kind,
    mode="board",
    is_application=True,
    pairs_in_file_order=False,
    real_gap=3600e6,
)
