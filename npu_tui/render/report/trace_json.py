"""A kernel's trace in the JSON report. Times are in the trace's `unit`."""

from typing import Literal, TypedDict

from npu_tui.analysis.bubbles import Bubble, CoreStats
from npu_tui.analysis.tasks import TaskGroup, TaskStats, TaskTotal
from npu_tui.model.pipes import Side
from npu_tui.model.trace import Trace
from npu_tui.render.dependencies.json import times_in_unit

_BUBBLES_LISTED = 5


class BubbleJson(TypedDict):
    start: float
    length: float
    phase: Literal["fill", "inner", "drain"]
    cause: str
    waits_for: str | None


class CoreJson(TypedDict):
    name: str
    side: Side | None
    start: float
    span: float
    main_pipe: str | None
    busy: dict[str, float]
    bubble_pct: float | None
    bubbles: dict[str, float] | None
    waits: dict[str, float] | None
    overlap_pct: float | None
    hidden_pct: float | None
    largest_bubbles: list[BubbleJson]


class TaskTotalJson(TypedDict):
    name: str
    side: Side | None
    count: int
    total: float
    shortest: float
    longest: float


class TasksJson(TypedDict):
    span: float
    groups: list[TaskGroup]
    totals: list[TaskTotalJson]


class TraceJson(TypedDict):
    unit: Literal["us", "cycles"]
    dialect: str
    label: str | None
    events: int
    sampled: bool
    cores: list[CoreJson]
    tasks: TasksJson | None


def trace_json(trace: Trace, cores: tuple[CoreStats, ...], tasks: TaskStats | None) -> TraceJson:
    return {
        "unit": trace.unit,
        "dialect": trace.dialect,
        "label": trace.label,
        "events": len(trace.events),
        "sampled": trace.sampled,
        "cores": [_core(trace, core) for core in cores],
        "tasks": _tasks(trace, tasks) if tasks else None,
    }


def _core(trace: Trace, core: CoreStats) -> CoreJson:
    return {
        "name": core.name,
        "side": core.side,
        "start": trace.in_unit(core.start),
        "span": trace.in_unit(core.span),
        "main_pipe": core.main_pipe,
        "busy": times_in_unit(trace, core.busy),
        "bubble_pct": core.bubble_pct,
        "bubbles": times_in_unit(trace, core.bubbles) if core.main_pipe else None,
        "waits": None if core.waits is None else times_in_unit(trace, core.waits),
        "overlap_pct": core.overlap_pct,
        "hidden_pct": core.hidden_pct,
        "largest_bubbles": [_bubble(trace, each) for each in core.largest[:_BUBBLES_LISTED]],
    }


def _bubble(trace: Trace, bubble: Bubble) -> BubbleJson:
    return {
        "start": trace.in_unit(bubble.start),
        "length": trace.in_unit(bubble.length),
        "phase": bubble.phase,
        "cause": bubble.cause,
        "waits_for": bubble.waits_for,
    }


def _tasks(trace: Trace, tasks: TaskStats) -> TasksJson:
    return {
        "span": trace.in_unit(tasks.span),
        "groups": list(tasks.groups),
        "totals": [_task_total(trace, each) for each in tasks.totals],
    }


def _task_total(trace: Trace, total: TaskTotal) -> TaskTotalJson:
    return {
        "name": total.name,
        "side": total.side,
        "count": total.count,
        "total": trace.in_unit(total.total),
        "shortest": trace.in_unit(total.shortest),
        "longest": trace.in_unit(total.longest),
    }
