"""The critical path, what-if and a loop, for the terminal. They fit any width from 42."""

from collections.abc import Iterable, Mapping, Sequence

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from npu_tui.model.text import counted, printable
from npu_tui.model.trace import Trace
from npu_tui.model.units import percent, ticks
from npu_tui.render.dependencies_words import (
    PAUSES,
    by_line,
    loop_parts,
    matching_notes,
    outlier_note,
    path_summary,
    what_if_facts,
    what_if_headline,
)
from npu_tui.render.glyphs import slim_bar
from npu_tui.render.palette import Palette
from npu_tui.service.dependencies import CriticalPath, Loop, WhatIf

NO_PATH = "This trace records no dependencies, so it has no critical path. A simulator trace has them."
NO_LOOP = "Nothing on this core repeats three times or more."

_WIDEST_BAR = 40
_OUTLIERS_SHOWN = 3

Row = tuple[str, float, str]
"""A label, its time in ticks, and the role that colours its bar."""


class _Shares:
    """Sections of times as shares of one whole, with their bars aligned."""

    def __init__(
        self, trace: Trace, whole: float, sections: Mapping[str, Sequence[Row]], palette: Palette
    ) -> None:
        self._trace, self._whole, self._palette = trace, whole, palette
        self._sections = {title: rows for title, rows in sections.items() if rows}

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        rows = [row for rows in self._sections.values() for row in rows]
        time_width = max((len(ticks(self._trace, time)) for _, time, _ in rows), default=0)
        room = options.max_width - time_width - len(" 99.5% ")
        label_width = min(max((Text(label).cell_len for label, _, _ in rows), default=0), room * 3 // 4)
        bar_width = min(room - label_width - 1, _WIDEST_BAR)
        for title, members in self._sections.items():
            yield Text()
            yield Text(title, f"bold {self._palette['muted']}")
            for label, time, role in members:
                name = Text(_keep_end(printable(label), label_width), self._palette["text"])
                name.truncate(label_width, overflow="ellipsis", pad=True)
                yield Text.assemble(
                    name,
                    (
                        f" {slim_bar(time / self._whole, bar_width):<{max(0, bar_width)}} ",
                        self._palette[role],
                    ),
                    (ticks(self._trace, time).rjust(time_width), self._palette["text"]),
                    (percent(100 * time / self._whole).rjust(6), self._palette["muted"]),
                    no_wrap=True,
                )


def _keep_end(label: str, width: int) -> str:
    """A `file:line` that is too long loses the start of its name, not its line."""
    return f"…{label[1 - width :]}" if len(label) > width > 1 and ":" in label else label


def _pipe_rows(trace: Trace, by_pipe: dict[str, int]) -> list[Row]:
    return [(pipe, time, pipe if trace.has_pipes else "task") for pipe, time in by_pipe.items()]


def _top_rows(times: dict[str, int], count: int) -> list[Row]:
    rows = [(label or "(unnamed)", float(time), "accent") for label, time in times.items()]
    if len(rows) <= count + 1:
        return rows
    return [*rows[:count], (f"{len(rows) - count:,} more", sum(time for _, time, _ in rows[count:]), "faint")]


def _notes(notes: Iterable[str], colour: str) -> list[RenderableType]:
    lines: list[RenderableType] = [Text(printable(note), colour) for note in notes]
    return [Text(), *lines] if lines else []


def _facts(facts: Iterable[tuple[str, str]], palette: Palette) -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style=palette["muted"], no_wrap=True)
    grid.add_column(style=palette["text"], overflow="fold")
    for label, value in facts:
        grid.add_row(Text(label), Text(printable(value)))
    return grid


def path_view(trace: Trace, path: CriticalPath | None, palette: Palette, rows: int = 5) -> RenderableType:
    """Shares are of the span. `rows` limits the opcodes and the lines; 0 leaves them out."""
    if path is None:
        return Text(NO_PATH, palette["muted"])
    pauses = [(PAUSES[name], float(time), "faint") for name, time in path.pauses.items()]
    sections: dict[str, Sequence[Row]] = {
        "By pipe" if trace.has_pipes else "By side": _pipe_rows(trace, path.by_pipe) + pauses
    }
    if rows:
        sections["By opcode" if trace.has_pipes else "By task"] = _top_rows(path.by_opcode, rows)
        sections["By source line"] = _top_rows(by_line(trace, path), rows)
    matched, *missing = matching_notes(path)
    return Group(
        Text(printable(path_summary(trace, path)), f"bold {palette['text']}"),
        _Shares(trace, path.span, sections, palette),
        *_notes([matched], palette["muted"]),
        *(Text(f"(!) {note}", palette["moderate"]) for note in missing),
    )


def what_if_view(trace: Trace, result: WhatIf, palette: Palette) -> RenderableType:
    role = {"prediction": "good" if (result.speedup or 0) >= 1 else "critical", "bounds": "accent"}
    after = {"Predicted critical path": _pipe_rows(trace, result.by_pipe)}
    return Group(
        Text(what_if_headline(result), f"bold {palette[role.get(result.kind, 'moderate')]}"),
        _facts(what_if_facts(trace, result), palette),
        _Shares(trace, result.predicted or 1, after, palette),
        *_notes(result.caveats, palette["muted"]),
    )


def loop_view(trace: Trace, loop: Loop | None, palette: Palette) -> RenderableType:
    if loop is None:
        return Text(NO_LOOP, palette["muted"])
    parts = [
        (label, time, "accent" if label == "steady state" else "faint") for label, time in loop_parts(loop)
    ]
    typical = f"Busy in a typical iteration (no. {loop.typical.number:,})"
    outliers = [
        f"no. {each.number:,}: {ticks(trace, each.length)}, {each.length / loop.period - 1:+.0%}"
        for each in loop.outliers[:_OUTLIERS_SHOWN]
    ]
    return Group(
        Text(
            f"{counted(loop.iterations, 'iteration')}, one every {ticks(trace, loop.period)}",
            f"bold {palette['text']}",
        ),
        Text(f"Inferred from the rhythm of {loop.pipe}.", palette["muted"]),
        _Shares(trace, loop.tail[1] - loop.prologue[0], {"The core's span": parts}, palette),
        _Shares(trace, loop.typical.length, {typical: _pipe_rows(trace, loop.busy)}, palette),
        *_notes([outlier_note(loop), *outliers], palette["moderate" if outliers else "muted"]),
    )
