"""A database's tasks, collectives and host calls as the timeline that its text export would give."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from npu_tui.model.application import UNKNOWN
from npu_tui.model.arrays import unique
from npu_tui.model.errors import InputError
from npu_tui.model.intervals import Ticks
from npu_tui.model.language import tr, trn
from npu_tui.model.trace import Indexes
from npu_tui.readers.application.database_tables import Integers, ProfileTables, picked
from npu_tui.readers.application.step_markers import step_markers
from npu_tui.readers.application.tasks import LONGEST_NS, timed_rows
from npu_tui.readers.application.timeline import (
    EventRole,
    Flows,
    RunEvents,
    StepMarker,
    connected,
    lane_indexes,
    paired,
    part_role,
)
from npu_tui.readers.application.times import PS_PER_NS
from npu_tui.readers.chrome.columns import Interner
from npu_tui.readers.dialects.application import DEVICE, TaskRole, task_kind, task_role
from npu_tui.readers.traces.lanes import LanePlace, trace_of_tasks
from npu_tui.readers.warning_log import WarningLog

_CANN_LEVELS = {5000: "Runtime", 5500: "Hccl", 10000: "Node", 15000: "Model", 20000: "AscendCL"}
_OPERATOR, _FRAME = 50001, 50003
_THREAD_BITS = 2**32 - 1
"""`globalTid` has the process above these."""


class _Spans(NamedTuple):
    """The events of one table."""

    start_ns: Ticks
    end_ns: Ticks
    lane: Indexes
    name: Indexes
    role: np.ndarray | int
    connection: Ticks | int = UNKNOWN
    note: Indexes | int = 0
    device: Ticks | int = UNKNOWN
    thread: Ticks | Indexes | int = UNKNOWN


def _labelled(interner: Interner, label: Callable[..., object], *keys: Ticks) -> Indexes:
    """The number of each row's label, which is made once for each distinct set of keys."""
    combined, *others = keys
    for column in others:
        distinct, place = np.unique(column, return_inverse=True)
        combined = np.unique(combined, return_inverse=True)[1] * len(distinct) + place
    _, firsts, which = np.unique(combined, return_index=True, return_inverse=True)
    return interner.column(map(label, *(column[firsts].tolist() for column in keys)))[which]


class _Events:
    def __init__(self, tables: ProfileTables) -> None:
        self._tables, self._text = tables, tables.text
        self.places, self.names, self.notes = Interner(), Interner(), Interner("")

    def tasks(self) -> _Spans:
        task, info = self._tables.table("TASK"), self._tables.table("COMPUTE_TASK_INFO")
        known = picked(info, task_infos(task, info))
        # The runtime also lists the shells that it wraps around a kernel or a collective.
        types, place = self._tables.texts(task["taskType"])
        is_shell = np.array([task_role(each, each) == TaskRole.KERNEL for each in types], bool)[place]
        rows = np.flatnonzero((known["name"] != UNKNOWN) | ~is_shell | (not len(info["name"])))
        task, name = picked(task, rows), known["name"][rows]
        is_alone = len(unique(task["deviceId"])) == 1

        def place_of(device: int, stream: int) -> LanePlace:
            return LanePlace(
                DEVICE if is_alone else f"{DEVICE} {device}", f"Stream {stream}", "task", rank=-1
            )

        return _Spans(
            task["startNs"],
            task["endNs"],
            _labelled(self.places, place_of, task["deviceId"], task["streamId"]),
            _labelled(self.names, self._text, np.where(name == UNKNOWN, task["taskType"], name)),
            EventRole.TASK,
            connection=task["connectionId"],
            note=_labelled(self.notes, self._text, task["taskType"]),
            device=task["deviceId"],
            thread=task["streamId"],
        )

    def collectives(self) -> tuple[_Spans, _Spans]:
        """The calls, and their parts."""
        call, part = self._tables.table("COMMUNICATION_OP"), self._tables.table("COMMUNICATION_TASK_INFO")
        task, groups = self._tables.table("TASK"), Interner()
        task = picked(task, task_infos(part, task))
        group, part_group = (_labelled(groups, int, each["groupName"]) for each in (call, part))
        types, place = self._tables.texts(part["taskType"])
        calls = _Spans(
            call["startNs"],
            call["endNs"],
            _labelled(
                self.places,
                lambda key: _lane("HCCL", f"Group {groups[key]} Communication"),
                call["groupName"],
            ),
            _labelled(self.names, self._text, call["opName"]),
            EventRole.COLLECTIVE,
            connection=call["connectionId"],
            device=call["deviceId"],
            thread=group,
        )
        parts = _Spans(
            task["startNs"],
            task["endNs"],
            _labelled(self.places, lambda plane: _lane("HCCL", f"Plane {plane}"), part["planeId"]),
            self.names.column(types)[place],
            np.array(list(map(part_role, types)), np.uint8)[place],
            thread=part_group,
        )
        return calls, parts

    def cann_calls(self) -> _Spans:
        call = self._tables.table("CANN_API")

        def name(level: int, key: int) -> str:
            return f"{_CANN_LEVELS.get(level, 'CANN')}@{self._text(key)}"

        names = _labelled(self.names, name, call["type"], call["name"])
        lane = self._threads("CANN", call)
        return _Spans(call["startNs"], call["endNs"], lane, names, EventRole.CANN_CALL, call["connectionId"])

    def framework_calls(self) -> _Spans:
        call = self._tables.table("PYTORCH_API")
        # Old versions record only operators, and give them no type.
        is_operator = np.isin(call["type"], (_OPERATOR, UNKNOWN))
        role = np.select([is_operator, call["type"] == _FRAME], [EventRole.OPERATOR, EventRole.FRAME])
        stacks = _call_stacks(self._tables.columns("PYTORCH_CALLCHAINS", ("id", "stack", "stackDepth")))
        frames = {keys: "\n".join(map(self._text, keys)) for keys in set(stacks.values())}
        return _Spans(
            call["startNs"],
            call["endNs"],
            self._threads("Python", call),
            _labelled(self.names, self._text, call["name"]),
            role,
            connection=call["connectionId"],
            note=_labelled(
                self.notes, lambda chain: frames.get(stacks.get(chain, ()), ""), call["callchainId"]
            ),
        )

    def marks(self) -> _Spans:
        """The user's mstx ranges. A mark with no end is left out."""
        mark = self._tables.table("MSTX_EVENTS")
        mark = picked(mark, np.flatnonzero(mark["endNs"] > mark["startNs"]))
        names = _labelled(self.names, self._text, mark["message"])
        return _Spans(mark["startNs"], mark["endNs"], self._threads("mstx", mark), names, EventRole.OTHER)

    def _threads(self, process: str, call: Integers) -> Indexes:
        return _labelled(
            self.places, lambda tid: _lane(process, f"Thread {tid & _THREAD_BITS}"), call["globalTid"]
        )


def _call_stacks(frame: Integers) -> dict[int, tuple[int, ...]]:
    """By a call chain's id: the keys of its frames' texts."""
    rows = np.flatnonzero((frame["id"] != UNKNOWN) & (frame["stack"] != UNKNOWN))
    rows = rows[np.lexsort((frame["stackDepth"][rows], frame["id"][rows]))]
    chains, firsts = np.unique(frame["id"][rows], return_index=True)
    keys, bounds = frame["stack"][rows].tolist(), pairwise([*firsts.tolist(), len(rows)])
    stacks = [tuple(keys[first:stop]) for first, stop in bounds]
    return dict(zip(chains.tolist(), stacks, strict=True))


def _lane(process: str, thread: str) -> LanePlace:
    return LanePlace(process, thread, "other", rank=1)


def task_infos(task: Integers, info: Integers) -> Indexes:
    """For each row of the first table, that of the second with its task. A graph's tasks run many times."""
    keys, other_keys = task["globalTaskId"], info["globalTaskId"]
    return paired(keys, task.get("startNs", keys), other_keys, info.get("startNs", other_keys))


def database_timeline(tables: ProfileTables, log: WarningLog) -> RunEvents:
    reader = _Events(tables)
    parts = [
        reader.tasks(),
        *reader.collectives(),
        reader.cann_calls(),
        reader.framework_calls(),
        reader.marks(),
    ]
    spans = _Spans(
        *(
            np.concatenate([np.broadcast_to(part[field], len(part.start_ns)) for part in parts])
            for field in range(len(_Spans._fields))
        )
    )
    rows = _usable_rows(spans, tables, log)
    origin_ns = int(spans.start_ns[rows].min())
    start, end = ((times[rows] - origin_ns) * PS_PER_NS for times in (spans.start_ns, spans.end_ns))
    names, notes = list(reader.names), tuple(reader.notes)
    kind = np.zeros(len(rows), np.uint8)
    name, note, role = (np.asarray(column)[rows] for column in (spans.name, spans.note, spans.role))
    kinds = Interner(0, 1, 2, 3)
    on_device = role <= EventRole.TRANSFER
    kind[on_device] = _labelled(
        kinds, lambda name, note: task_kind(names[name], notes[note]), name[on_device], note[on_device]
    )
    trace = trace_of_tasks(
        tables.file.path,
        "application",
        "us",
        list(reader.places),
        spans.lane[rows],
        start,
        end,
        names,
        name,
        kind,
    )
    rows, role = rows[trace.events.serial], role[trace.events.serial].astype(np.uint8)
    connection, device, thread = (
        np.asarray(each)[rows] for each in (spans.connection, spans.device, spans.thread)
    )
    step = tables.table("STEP_TIME")
    step_starts = (step["startNs"] - origin_ns).clip(-LONGEST_NS, LONGEST_NS) * PS_PER_NS
    steps = zip(step["id"].tolist(), step_starts.tolist(), strict=True)
    markers = tuple(StepMarker(*each) for each in steps if 0 <= each[0] < 2**31)
    return RunEvents(
        trace=trace,
        origin_ns=origin_ns,
        role=role,
        note=note[trace.events.serial].astype(np.int32),
        notes=notes,
        device=device.clip(UNKNOWN, 2**15 - 1).astype(np.int16),
        thread=thread.astype(np.int32),
        calls=_framework_flows(tables, lane_indexes(trace), trace.events.start, role, connection),
        launches=connected(trace, role, connection),
        steps=markers or step_markers(trace, role),
    )


def _usable_rows(spans: _Spans, tables: ProfileTables, log: WarningLog) -> np.ndarray:
    is_timed, length = timed_rows(spans.start_ns), spans.end_ns - spans.start_ns
    if is_timed is None or not len(rows := np.flatnonzero(is_timed & (length >= 0) & (length < LONGEST_NS))):
        raise InputError(tables.file.path, tr("the database holds no task or call with a time"))
    if dropped := len(length) - len(rows):
        message = trn(
            "Left out of {file}: {count} event without a plausible time.",
            "Left out of {file}: {count} events without a plausible time.",
            dropped,
            file=tables.file.name,
        )
        log.warn("events_untimed", message, dropped)
    return rows


def _framework_flows(
    tables: ProfileTables, lane: Indexes, start: Ticks, role: np.ndarray, connection: Ticks
) -> Flows:
    """An operator's connection leads through CONNECTION_IDS to those of its tasks."""
    links = tables.table("CONNECTION_IDS")
    operators = np.flatnonzero((role == EventRole.OPERATOR) & (connection != UNKNOWN))
    tasks = np.flatnonzero(np.isin(role, (EventRole.TASK, EventRole.COLLECTIVE)) & (connection != UNKNOWN))
    source = paired(links["id"], links["id"], connection[operators], operators)
    keys, source = links["connectionId"][source != UNKNOWN], operators[source[source != UNKNOWN]]
    link = paired(connection[tasks], tasks, keys, source)
    source = source[link[link != UNKNOWN]]
    return Flows(lane[source], start[source], tasks[link != UNKNOWN].astype(np.int32))
