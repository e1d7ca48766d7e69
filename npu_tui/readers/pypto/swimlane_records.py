"""PyPTO's raw swimlane records: the tasks of each core, in ticks of the system counter.

The records name no kernel. `deps.json` gives each task's kernel ids and dependencies, and `name_map*.json`
the kernels' names. Not read: the scheduler's and the orchestrator's records, and a task's set-up time.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace

from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.language import tr, trn
from npu_tui.model.text import first_few, printable
from npu_tui.model.trace import PS_PER_US, Dependencies, Trace
from npu_tui.readers.chrome.columns import Interner
from npu_tui.readers.context import ReadContext
from npu_tui.readers.dialects.swimlane import PYPTO, task_lane
from npu_tui.readers.discovery.roles import Member, Role, files_of
from npu_tui.readers.kernel.profile import numbered
from npu_tui.readers.streams import read_json
from npu_tui.readers.tables.cells import column_key
from npu_tui.readers.traces.lanes import NO_DEPENDENCIES, LanePlace, trace_of_tasks
from npu_tui.readers.warning_log import WarningLog

_LONGEST_S = 1e6
_MOST_LINKS = 5_000_000


class _Record(Struct, array_like=True, gc=False):
    core: int
    token: int
    number_on_core: int
    start: int
    end: int
    set_up: int = 0
    run: int = 0


class _Metadata(Struct):
    clock_freq_hz: Annotated[float, Meta(ge=1e3, le=1e12)]
    core_types: list[str] = []


class _Records(Struct):
    metadata: _Metadata
    aicore_tasks: list[_Record] = []


class _Task(Struct):
    task_id: int
    kernel_ids: list[int] = []
    """For the cube core and the two vector cores of a group; -1 where the task does not use one."""


class _Edge(Struct):
    pred: int
    succ: int


class _Graph(Struct):
    tasks: list[_Task] = []
    edges: list[_Edge] = []


class _NameMap(Struct):
    callable_id_to_name: dict[int, str] = {}
    orchestrator_name: str | None = None


class _Program(NamedTuple):
    """What the files beside the records say."""

    name: str | None
    kernel_ids: dict[int, list[int]]
    kernel_names: dict[int, str]
    edges: list[_Edge]

    def task_name(self, token: int, is_cube: bool) -> str:
        """As the converter writes it. The token is a ring's number times 2^32, plus the task's."""
        ids = self.kernel_ids.get(token, [])
        own = ids[:1] if is_cube else ids[1:]
        used = [each for each in (own if max(own, default=-1) >= 0 else ids) if each >= 0]
        names = dict.fromkeys(self.kernel_names.get(each, f"func_{each}") for each in used)
        ring, number = divmod(token, 1 << 32)
        return f"{' / '.join(names) or 'task'}({f'r{ring}' if ring else ''}t{number})"


def read_swimlane_records(root: str, members: Sequence[Member], context: ReadContext) -> Capture:
    log = WarningLog()
    program = _read_program(members, log)
    kernels: list[Kernel] = []
    for file in files_of(members, Role.SWIMLANE_RECORDS):
        kernels += log.attempt(_read_runs, file, program, context) or ()
    if not kernels:
        raise log.errors[-1]
    return Capture(path=root, producer=PYPTO.producer, kernels=numbered(kernels), warnings=log.warnings)


def _read_program(members: Sequence[Member], log: WarningLog) -> _Program:
    graph, names = _Graph(), _NameMap()
    for file in files_of(members, Role.TASK_GRAPH)[-1:]:
        graph = log.attempt(read_json, file, _Graph) or graph
    for file in files_of(members, Role.KERNEL_NAMES)[-1:]:
        names = log.attempt(read_json, file, _NameMap) or names
    kernel_ids = {task.task_id: task.kernel_ids for task in graph.tasks}
    return _Program(names.orchestrator_name, kernel_ids, names.callable_id_to_name, graph.edges)


def _read_runs(file: DataFile, program: _Program, context: ReadContext) -> list[Kernel]:
    """A file may hold several runs of the program, whose tokens repeat. Each is a launch."""
    document, log = read_json(file, _Records), WarningLog()
    runs: dict[int, list[_Record]] = defaultdict(list)
    for record in document.aicore_tasks:
        if 0 < record.start <= record.end:
            runs[record.run].append(record)
    if not runs:
        raise InputError(file.path, tr("lists no task"))
    if untimed := len(document.aicore_tasks) - sum(map(len, runs.values())):
        message = trn(
            "Left out of {file}: {count} task with no start, or an end before its start.",
            "Left out of {file}: {count} tasks with no start, or an end before their start.",
            untimed,
            file=file.name,
        )
        log.warn("events_untimed", message, untimed)
    types = dict(enumerate(map(column_key, document.metadata.core_types)))
    cores = sorted({record.core for record in document.aicore_tasks})
    if untyped := [str(core) for core in cores if types.get(core) not in ("aic", "aiv")]:
        message = tr(
            "core_types calls these cores neither aic nor aiv, so they count for no side: {cores}",
            cores=first_few(untyped),
        )
        log.warn("core_type_unknown", message, len(untyped))
    if not program.kernel_ids:
        message = tr(
            "The tasks have no names and no dependencies: collect with --enable-dep-gen for deps.json."
        )
        log.warn("tasks_unnamed", message)
    traces = [
        _trace(file, runs[run], document.metadata.clock_freq_hz, types, program) for run in sorted(runs)
    ]
    return [
        Kernel(
            name=printable(program.name or file.name.split(".")[0]),
            named=bool(program.name),
            chip=context.chip,
            durations_us=np.array([trace.end / PS_PER_US] if trace.end else []),
            timing="trace",
            traces=(trace,),
            warnings=log.warnings,
        )
        for trace in traces
    ]


def _trace(
    file: DataFile, records: Sequence[_Record], clock_hz: float, types: dict[int, str], program: _Program
) -> Trace:
    origin = min(record.start for record in records)
    if max(record.end for record in records) - origin > _LONGEST_S * clock_hz:
        raise InputError(file.path, tr("its times cannot be true"))
    ticks = np.array([(record.start - origin, record.end - origin) for record in records], np.float64)
    start, end = np.rint(ticks.T * (1e12 / clock_hz)).astype(np.int64)
    cores, names = Interner(), Interner()
    lane = cores.column(record.core for record in records)
    places = [
        task_lane(f"{types.get(core, '').upper()}_{core}") or LanePlace("cores", f"core {core}", "task")
        for core in cores
    ]
    name = names.column(
        program.task_name(record.token, is_cube=types.get(record.core) == "aic") for record in records
    )
    trace = trace_of_tasks(file.path, "pypto-records", "us", places, lane, start, end, list(names), name)
    tokens = [records[serial].token for serial in trace.events.serial.tolist()]
    return replace(trace, dependencies=_links(trace, tokens, program.edges))


def _links(trace: Trace, tokens: Sequence[int], edges: Sequence[_Edge]) -> Dependencies:
    """A task may run as several blocks. Each of them waits for the last block of each task before it."""
    blocks: dict[int, list[int]] = defaultdict(list)
    for event in np.argsort(trace.events.end, kind="stable").tolist():
        blocks[tokens[event]].append(event)
    links: list[tuple[int, int]] = []
    loose = 0
    # An allocation is a task of the graph that runs on no core. What it waits for is passed on.
    inherited: dict[int, set[int]] = defaultdict(set)
    for before, after in dict.fromkeys((edge.pred, edge.succ) for edge in edges if edge.pred != edge.succ):
        sources = {blocks[before][-1]} if before in blocks else inherited[before]
        if len(links) + len(sources) * len(blocks.get(after, ())) > _MOST_LINKS:
            loose += 1
        elif after in blocks:
            links += [(source, target) for source in sorted(sources) for target in blocks[after]]
        else:
            inherited[after] |= sources
    source, target = np.array(list(dict.fromkeys(links)), np.int32).reshape(-1, 2).T
    return replace(NO_DEPENDENCIES, link_source=source, link_target=target, loose_links=loose)
