"""The critical path, what-if and a loop, as blocks for the panes and the reports."""

from collections.abc import Iterable

from npu_tui.model.language import tr, trn
from npu_tui.model.trace import Trace
from npu_tui.model.units import ticks
from npu_tui.render.dependencies import words
from npu_tui.render.document.blocks import (
    Block,
    Fields,
    Paragraph,
    Rows,
    Section,
    Share,
    Shares,
    Span,
)
from npu_tui.service.assess.dependencies import CriticalPath, Loop, WhatIf

_OUTLIERS_SHOWN = 3
_CHAIN_LISTED = 60

_Part = tuple[str, float, str]
"""A label, its time in ticks, and the role that colours its bar."""


def _shares(trace: Trace, title: str, parts: Iterable[_Part], whole: float) -> Section:
    rows = [Share(label, 100 * time / whole, role, ticks(trace, time)) for label, time, role in parts]
    return Section(Span(title, "muted"), [Shares(rows)])


def _by_pipe(trace: Trace, times: dict[str, int]) -> list[_Part]:
    return [(pipe, time, pipe if trace.has_pipes else "task") for pipe, time in times.items()]


def _longest(times: dict[str, int], count: int) -> list[_Part]:
    parts: list[_Part] = [(label or tr("(unnamed)"), time, "accent") for label, time in times.items()]
    if len(parts) <= count + 1:
        return parts
    rest = parts[count:]
    return [
        *parts[:count],
        (tr("{count} more", count=f"{len(rest):,}"), sum(part[1] for part in rest), "faint"),
    ]


def _notes(notes: Iterable[str], role: str = "muted") -> list[Block]:
    return [Paragraph(Span(note, role)) for note in notes]


def path_blocks(trace: Trace, path: CriticalPath | None, listed: int = 5) -> list[Block]:
    """Shares are of the span. `listed` limits the opcodes and the lines."""
    if path is None:
        return _notes(
            [
                tr(
                    "This trace records no dependencies, so it has no critical path. "
                    "A simulator trace has them."
                )
            ]
        )
    pauses = [(tr(words.PAUSES[name]), time, "faint") for name, time in path.pauses.items()]
    where, what = (tr("By pipe"), tr("By opcode")) if trace.has_pipes else (tr("By side"), tr("By task"))
    matched, *missing = words.matching_notes(path)
    return [
        Paragraph(Span(words.path_summary(trace, path), bold=True)),
        _shares(trace, where, [*_by_pipe(trace, path.by_pipe), *pauses], path.span),
        _shares(trace, what, _longest(path.by_opcode, listed), path.span),
        _shares(trace, tr("By source line"), _longest(words.by_line(trace, path), listed), path.span),
        _chain(trace, path),
        *_notes([matched]),
        *_notes((f"(!) {note}" for note in missing), "moderate"),
    ]


def _chain(trace: Trace, path: CriticalPath) -> Section:
    rows = [
        (
            trace.name_of(task.event),
            trace.lane_of(task.event)[1].name,
            ticks(trace, task.gap),
            ticks(trace, trace.events.end[task.event] - trace.events.start[task.event]),
        )
        for task in path.tasks[:_CHAIN_LISTED]
    ]
    blocks: list[Block] = [
        Rows((tr("task"), tr("core"), tr("gap before"), tr("time")), rows, 2, optional=(1,))
    ]
    if (rest := len(path.tasks) - len(rows)) > 0:
        blocks += _notes([tr("{count} more are in the JSON report.", count=f"{rest:,}")])
    return Section(Span(tr("The chain, in order"), "muted"), blocks)


def what_if_blocks(trace: Trace, result: WhatIf) -> list[Block]:
    role = "accent" if result.kind == "bounds" else "moderate"
    if result.speedup is not None:
        role = "good" if result.speedup >= 1 else "critical"
    return [
        Paragraph(Span(words.what_if_headline(result), role, bold=True)),
        Fields(words.what_if_facts(trace, result)),
        _shares(trace, tr("Predicted critical path"), _by_pipe(trace, result.by_pipe), result.predicted or 1),
        *_notes(result.caveats),
    ]


def loop_blocks(trace: Trace, loop: Loop | None) -> list[Block]:
    if loop is None:
        return _notes([tr("Nothing on this core repeats three times or more.")])
    phases = (
        (tr("prologue"), loop.prologue, "faint"),
        (tr("steady state"), loop.steady, "accent"),
        (tr("tail"), loop.tail, "faint"),
    )
    parts = [(label, end - start, role) for label, (start, end), role in phases]
    typical = tr("Busy in a typical iteration (no. {number})", number=f"{loop.typical.number:,}")
    outliers = [
        tr(
            "no. {number}: {time}, {change}",
            number=f"{each.number:,}",
            time=ticks(trace, each.length),
            change=f"{each.length / loop.period - 1:+.0%}",
        )
        for each in loop.outliers[:_OUTLIERS_SHOWN]
    ]
    rhythm = trn(
        "{count} iteration, one every {time}",
        "{count} iterations, one every {time}",
        loop.iterations,
        time=ticks(trace, loop.period),
    )
    return [
        Paragraph(Span(rhythm, bold=True)),
        *_notes([tr("Inferred from the rhythm of {pipe}.", pipe=loop.pipe)]),
        _shares(trace, tr("The core's span"), parts, loop.tail[1] - loop.prologue[0]),
        _shares(trace, typical, _by_pipe(trace, loop.busy), loop.typical.length),
        *_notes([words.outlier_note(loop), *outliers], "moderate" if outliers else "muted"),
    ]
