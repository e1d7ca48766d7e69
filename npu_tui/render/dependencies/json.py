"""The critical path and what-if as JSON."""

from typing import Any

import msgspec

from npu_tui.model.trace import Trace
from npu_tui.render.dependencies.words import (
    by_line,
)
from npu_tui.service.dependencies import CriticalPath, WhatIf


def _in_unit(trace: Trace, times: dict[str, int]) -> dict[str, float]:
    return {name: trace.in_unit(time) for name, time in times.items()}


def path_json(trace: Trace, path: CriticalPath | None) -> dict[str, Any] | None:
    """Times are in the trace's unit. docs/dependencies.md lists the keys."""
    if path is None:
        return None
    return {
        "length": trace.in_unit(path.length),
        "span": trace.in_unit(path.span),
        "explained_pct": path.explained_pct,
        "cores": list(path.cores),
        "by_pipe": _in_unit(trace, path.by_pipe),
        "by_opcode": _in_unit(trace, path.by_opcode),
        "by_line": _in_unit(trace, by_line(trace, path, with_folders=True)),
        "pauses": _in_unit(trace, path.pauses),
        "matching": {**msgspec.to_builtins(path.matching), "circular_waits": path.cycles},
    }


def what_if_json(trace: Trace, result: WhatIf | None) -> dict[str, Any] | None:
    """`speedup` is null unless `kind` is `prediction`."""
    if result is None:
        return None
    return {
        "kind": result.kind,
        "changes": msgspec.to_builtins(list(result.changes)),
        "speedup": result.speedup,
        "speedup_bounds": result.speedup_bounds and list(result.speedup_bounds),
        "recorded": trace.in_unit(result.recorded),
        "predicted": result.predicted and trace.in_unit(result.predicted),
        "next_bottleneck": result.next_bottleneck,
        "by_pipe": _in_unit(trace, result.by_pipe),
        "replay_error_pct": result.replay_error_pct,
        "caveats": list(result.caveats),
    }
