"""The panes of figures: bubbles and overlap, occupancy, tasks, launches, and a run's split."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from npu_tui.analysis.bubbles import IDLE, Bubble, CoreStats
from npu_tui.analysis.occupancy import SideLoad
from npu_tui.analysis.run import RunSplit
from npu_tui.analysis.tasks import TaskStats
from npu_tui.model.capture import Kernel
from npu_tui.model.text import counted
from npu_tui.model.trace import Trace
from npu_tui.model.units import microseconds, percent, ticks
from npu_tui.render.glyphs import slim_bar, sparkline
from npu_tui.render.lanes import moment
from npu_tui.render.palette import Palette

_LONGEST_BAR = 40
_PHASE_WORDS = {"fill": "at the start", "drain": "at the end"}


@dataclass
class Bars:
    """Rows of a label, a percentage and the role that colours its bar. The bars take the width left."""

    rows: Sequence[tuple[str, float, str]]
    palette: Palette

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        label_width = min(
            max((cell_len(label) for label, _, _ in self.rows), default=0), options.max_width // 2
        )
        width = max(1, min(_LONGEST_BAR, options.max_width - label_width - 7))
        for label, value, role in self.rows:
            line = Text(label, no_wrap=True, overflow="crop")
            line.truncate(label_width, overflow="ellipsis", pad=True)
            drawn = slim_bar(value / 100, width)
            line.append(f" {percent(value):>5} ", "bold")
            line.append(drawn, self.palette[role])
            yield line.append("·" * (width - len(drawn)), self.palette["border"])


def bubble_title(core: CoreStats) -> str:
    return f"{core.main_pipe} idle {percent(core.bubble_pct)}" if core.main_pipe else "no compute"


def cause_words(cause: str) -> str:
    return "no other pipe runs" if cause == IDLE else f"while {cause} runs"


def _of_span(
    core: CoreStats, times: dict[str, int], words: Callable[[str], str]
) -> list[tuple[str, float, str]]:
    ordered = sorted(times.items(), key=lambda each: -each[1])
    return [(words(pipe), 100 * time / core.span, pipe) for pipe, time in ordered]


def bubble_causes(core: CoreStats) -> list[tuple[str, float, str]]:
    """What runs in the bubbles, and then the same time by what is waited for, where the trace has flags."""
    return _of_span(core, core.bubbles, cause_words) + _of_span(
        core, core.waits or {}, "waiting for {}".format
    )


def overlap_sentence(core: CoreStats) -> str | None:
    if core.main_pipe is None or core.hidden_pct is None:
        return None
    shorter, longer = sorted((core.main_pipe, "MTE2"), key=lambda pipe: core.busy[pipe])
    return f"{percent(core.hidden_pct)} of {shorter} is hidden behind {longer}"


def bubbles_view(core: CoreStats, palette: Palette) -> RenderableType:
    if core.main_pipe is None:
        return Text("Neither CUBE nor VECTOR works on this core, so it has no bubbles.", palette["muted"])
    rows, inferred, sentence = bubble_causes(core), len(core.bubbles), overlap_sentence(core)
    width = max((len(label) for label, _, _ in rows), default=0)
    rows = [(label.ljust(width), share, role) for label, share, role in rows]
    parts: list[RenderableType] = [Bars(rows[:inferred], palette)]
    if core.waits:
        parts += [Text("The same time, by the flags", palette["muted"]), Bars(rows[inferred:], palette)]
    return Group(*parts, *([Text(sentence)] if sentence else []))


def bubble_words(bubble: Bubble) -> str:
    return f"waiting for {bubble.waits_for}" if bubble.waits_for else cause_words(bubble.cause)


def bubble_line(trace: Trace, bubble: Bubble, palette: Palette) -> Text:
    where = (
        f"at {moment(trace, bubble.start, bubble.length * 10)}"
        if bubble.phase == "inner"
        else _PHASE_WORDS[bubble.phase]
    )
    return Text.assemble(
        (f"{ticks(trace, bubble.length):>8} ", "bold"),
        (bubble_words(bubble), palette[bubble.waits_for or bubble.cause]),
        (f" {where}", palette["muted"]),
        no_wrap=True,
        overflow="ellipsis",
    )


def overlap_view(core: CoreStats, palette: Palette) -> RenderableType | None:
    """A triangle with a figure for each pair of pipes that work for a noticeable time."""
    pipes = [pipe for pipe in core.busy if core.busy_pct(pipe) >= 1]
    if len(pipes) < 2:
        return None
    table = Table(box=None, padding=(0, 0, 0, 1), pad_edge=False, header_style="")
    table.add_column()
    for pipe in pipes[:-1]:
        table.add_column(Text(pipe, palette[pipe]), justify="right", no_wrap=True)
    for index, pipe in enumerate(pipes[1:], 1):
        table.add_row(
            Text(pipe, palette[pipe]), *(percent(core.hidden_between(pipe, other)) for other in pipes[:index])
        )
    return Group(Text(), Text("Overlap, as a share of the shorter pipe", palette["muted"]), table)


def load_title(load: SideLoad) -> str:
    working, rows = int(load.working.sum()), len(load.time)
    if load.rows_are == "launches":
        return f"{load.side}: " + (f"median of {rows:,} launches" if rows > 1 else "all cores")
    noun = f"{load.side} {'core' if load.source == 'trace' else 'block'}"
    return (
        counted(rows, noun) if working == rows or load.idle else f"{working:,} of {counted(rows, noun)} work"
    )


def shown_loads(loads: Iterable[SideLoad]) -> list[SideLoad]:
    """From the counters if they have pipes, else from the trace."""
    with_pipes = [load for load in loads if load.busy_pct]
    return [load for load in with_pipes if load.source == with_pipes[0].source]


def occupancy_view(loads: Sequence[SideLoad], palette: Palette) -> RenderableType:
    parts: list[RenderableType] = []
    for load in sorted(loads, key=lambda load: load.idle):
        parts.append(Text(load_title(load) + (": idle, so left out" if load.idle else ""), palette["muted"]))
        if not load.idle:
            parts.append(
                Bars([(pipe, share, pipe) for pipe, share in load.busy_pct.items() if share >= 0.05], palette)
            )
    return Group(*parts)


def tasks_view(trace: Trace, stats: TaskStats, palette: Palette, most: int = 12) -> RenderableType:
    table = Table(box=None, padding=(0, 0, 0, 1), pad_edge=False, header_style=palette["muted"])
    table.add_column("task", no_wrap=True, max_width=40)
    for title in ("count", "mean", "longest"):
        table.add_column(title, justify="right", no_wrap=True, min_width=len(title))
    for task in stats.totals[:most]:
        table.add_row(
            Text(task.name),
            f"{task.count:,}",
            ticks(trace, task.total / task.count),
            ticks(trace, task.longest),
        )
    groups = [
        (f"{each.lanes} {each.name}" if each.lanes > 1 else each.name, each.busy_pct, "task")
        for each in stats.groups
    ]
    return Group(table, Text("Busy, of the whole span", palette["muted"]), Bars(groups[:most], palette))


def spread_pct(durations_us: np.ndarray) -> float | None:
    """The interquartile range as a share of the median."""
    low, median, high = np.percentile(durations_us, (25, 50, 75)) if len(durations_us) > 1 else (0, 0, 0)
    return float(100 * (high - low) / median) if median > 0 else None


def launch_lines(kernel: Kernel, palette: Palette, width: int) -> list[Text]:
    """Its launches' durations in order, and its tensors."""
    lines, muted = [], palette["muted"]
    if len(durations := kernel.durations_us) > 1:
        extremes = f" {microseconds(durations.min())} to {microseconds(durations.max())}"
        drawn = sparkline(durations, max(8, width - len(extremes) - 9))
        lines.append(Text.assemble(("launches ", muted), (drawn, palette["accent"]), extremes))
    for role in ("input", "output"):
        tensors = (each for each in kernel.tensors if each.role == role and "UNDEFINED" not in each.dtype)
        runs = [(tensor, len(list(alike))) for tensor, alike in groupby(tensors)]
        described = [
            Text.assemble(
                each.shape or "scalar",
                (f" {each.dtype} {each.format}" + f" ({count} alike)" * (count > 1), muted),
            )
            for each, count in runs
        ]
        if described:
            lines.append(Text.assemble((f"{role:<9}", muted), Text(",  ").join(described)))
    return lines


def split_parts(split: RunSplit) -> list[tuple[str, float, str]]:
    return [
        ("compute", split.compute_pct, "VECTOR"),
        ("exposed communication", split.communication_pct, "MTE2"),
        ("idle", split.idle_pct, "faint"),
    ]


def split_lines(split: RunSplit, palette: Palette, width: int) -> list[Text]:
    """One stacked bar, and its legend."""
    stacked, legend, done = Text(no_wrap=True), Text(f"{microseconds(split.span_us)} ", "bold"), 0.0
    for (label, share, role), glyph in zip(split_parts(split), "█▒·", strict=True):
        done += share
        stacked.append(glyph * (round(width * done / 100) - len(stacked)), palette[role])
        legend.append(f"  {glyph} ", palette[role]).append(f"{label} {percent(share)}", "not bold")
    if split.devices > 1:
        legend.append(f"  over {split.devices} devices", f"not bold {palette['muted']}")
    return [legend, stacked]
