"""The critical path and what-if for reports: as JSON, and as blocks for Markdown and HTML."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import msgspec

from npu_tui.model.trace import Trace
from npu_tui.model.units import percent, ticks
from npu_tui.render.dependencies_words import (
    PAUSES,
    by_line,
    matching_notes,
    path_summary,
    what_if_facts,
    what_if_headline,
)
from npu_tui.render.document import Block, Bullets, Grid, Heading, Paragraph
from npu_tui.service.dependencies import CriticalPath, WhatIf

_ROWS = 10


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


def _shares(trace: Trace, title: str, times: Iterable[tuple[str, int]], whole: float) -> list[Block]:
    rows = [(label, ticks(trace, time), percent(100 * time / whole)) for label, time in times]
    return [Grid((title, "Time", "Share"), rows)] if rows else []


def path_blocks(trace: Trace, path: CriticalPath | None, level: int = 3) -> list[Block]:
    """Under a heading of `level`; empty if there is no path."""
    if path is None:
        return []
    pauses = [(PAUSES[name], time) for name, time in path.pauses.items()]
    where, what = ("Pipe", "Opcode") if trace.has_pipes else ("Side", "Task")
    return [
        Heading(level, "Critical path"),
        Paragraph(" ".join([path_summary(trace, path), *matching_notes(path)])),
        *_shares(trace, where, [*path.by_pipe.items(), *pauses], path.span),
        *_shares(trace, what, islice(path.by_opcode.items(), _ROWS), path.span),
        *_shares(trace, "Source line", islice(by_line(trace, path).items(), _ROWS), path.span),
    ]


def what_if_blocks(trace: Trace, result: WhatIf | None, level: int = 3) -> list[Block]:
    if result is None:
        return []
    return [
        Heading(level, "What-if"),
        Paragraph(" ".join(result.caveats), f"{what_if_headline(result)}.", "accent"),
        Bullets([f"{label}: {value}" for label, value in what_if_facts(trace, result)]),
        *_shares(trace, "Predicted critical path", result.by_pipe.items(), result.predicted or 1),
    ]
