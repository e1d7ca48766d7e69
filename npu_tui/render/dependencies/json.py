"""The critical path and what-if as JSON, in the unit of the trace."""

from typing import Literal, TypedDict

import msgspec

from npu_tui.model.trace import Trace
from npu_tui.render.dependencies.words import by_line
from npu_tui.service.assess.dependencies import CriticalPath, Speedup, WhatIf


class ChainTaskJson(TypedDict):
    name: str
    core: str
    start: float
    time: float
    gap: float


class PathJson(TypedDict):
    length: float
    span: float
    explained_pct: float
    cores: list[str]
    by_pipe: dict[str, float]
    by_opcode: dict[str, float]
    by_line: dict[str, float]
    pauses: dict[str, float]
    matching: dict[str, int]
    tasks: list[ChainTaskJson]


class WhatIfJson(TypedDict):
    kind: Literal["prediction", "bounds", "refused"]
    changes: list[Speedup]
    speedup: float | None
    speedup_bounds: list[float] | None
    recorded: float
    predicted: float | None
    next_bottleneck: str | None
    by_pipe: dict[str, float]
    replay_error_pct: float | None
    caveats: list[str]


def times_in_unit(trace: Trace, times: dict[str, int]) -> dict[str, float]:
    return {name: trace.in_unit(time) for name, time in times.items()}


def path_json(trace: Trace, path: CriticalPath | None) -> PathJson | None:
    if path is None:
        return None
    return {
        "length": trace.in_unit(path.length),
        "span": trace.in_unit(path.span),
        "explained_pct": path.explained_pct,
        "cores": list(path.cores),
        "by_pipe": times_in_unit(trace, path.by_pipe),
        "by_opcode": times_in_unit(trace, path.by_opcode),
        "by_line": times_in_unit(trace, by_line(trace, path, with_folders=True)),
        "pauses": times_in_unit(trace, path.pauses),
        "matching": {**msgspec.to_builtins(path.matching), "circular_waits": path.cycles},
        "tasks": [_chain_task(trace, task.event, task.gap) for task in path.tasks],
    }


def _chain_task(trace: Trace, event: int, gap: int) -> ChainTaskJson:
    start, end = int(trace.events.start[event]), int(trace.events.end[event])
    return {
        "name": trace.name_of(event),
        "core": trace.lane_of(event)[1].name,
        "start": trace.in_unit(start),
        "time": trace.in_unit(end - start),
        "gap": trace.in_unit(gap),
    }


def what_if_json(trace: Trace, result: WhatIf | None) -> WhatIfJson | None:
    """`speedup` is null unless `kind` is `prediction`."""
    if result is None:
        return None
    return {
        "kind": result.kind,
        "changes": list(result.changes),
        "speedup": result.speedup,
        "speedup_bounds": list(result.speedup_bounds) if result.speedup_bounds else None,
        "recorded": trace.in_unit(result.recorded),
        "predicted": result.predicted and trace.in_unit(result.predicted),
        "next_bottleneck": result.next_bottleneck,
        "by_pipe": times_in_unit(trace, result.by_pipe),
        "replay_error_pct": result.replay_error_pct,
        "caveats": list(result.caveats),
    }
