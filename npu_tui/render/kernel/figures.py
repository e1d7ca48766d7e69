"""A kernel's figures, for panes and reports: bubbles and overlap, occupancy, tasks and launches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby

import numpy as np
from rich.cells import cell_len, set_cell_size
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from npu_tui.analysis.bubbles import IDLE, OTHER_CORE, Bubble, CoreStats
from npu_tui.analysis.occupancy import SideLoad
from npu_tui.analysis.tasks import TaskStats
from npu_tui.model.arrays import quartiles
from npu_tui.model.capture import Kernel, Tensor
from npu_tui.model.language import tr, trn
from npu_tui.model.trace import Trace
from npu_tui.model.units import microseconds, percent, ticks
from npu_tui.render.document.blocks import Block, Paragraph, Rows, Share, Shares, Span, Words
from npu_tui.render.drawing.glyphs import sparkline
from npu_tui.render.drawing.lanes import moment
from npu_tui.render.drawing.palette import Palette

_TASKS_LISTED = 40
_LABEL = 9


def bubble_title(core: CoreStats) -> str:
    if core.main_pipe is None:
        return tr("no compute")
    return tr("{pipe} idle {share}", pipe=core.main_pipe, share=percent(core.bubble_pct))


def cause_words(cause: str) -> str:
    return tr("no other pipe runs") if cause == IDLE else tr("while {pipe} runs", pipe=cause)


def _wait_words(pipe: str) -> str:
    return tr("waiting for another core") if pipe == OTHER_CORE else tr("waiting for {pipe}", pipe=pipe)


def _of_span(core: CoreStats, times: dict[str, int], words: Callable[[str], str]) -> Shares:
    ordered = sorted(times.items(), key=lambda each: -each[1])
    return Shares([Share(words(pipe), 100 * time / core.span, pipe) for pipe, time in ordered])


def _overlap_sentence(core: CoreStats) -> str:
    if core.main_pipe is None or core.hidden_pct is None:
        return ""
    shorter, longer = sorted((core.main_pipe, "MTE2"), key=lambda pipe: core.busy[pipe])
    share = percent(core.hidden_pct)
    return tr("{share} of {shorter} is hidden behind {longer}", share=share, shorter=shorter, longer=longer)


def bubble_blocks(core: CoreStats) -> list[Block]:
    """What runs in the bubbles, and then the same time by what is waited for, where the trace has flags."""
    if core.main_pipe is None:
        return [
            Paragraph(Span(tr("Neither CUBE nor VECTOR works on this core, so it has no bubbles."), "muted"))
        ]
    blocks: list[Block] = [_of_span(core, core.bubbles, cause_words)]
    if core.waits:
        blocks.append(Paragraph(Span(tr("The same time, by the flags"), "muted")))
        blocks.append(_of_span(core, core.waits, _wait_words))
    return [*blocks, Paragraph(_overlap_sentence(core))]


def bubble_words(bubble: Bubble) -> str:
    return _wait_words(bubble.waits_for) if bubble.waits_for else cause_words(bubble.cause)


def bubble_line(trace: Trace, bubble: Bubble) -> Words:
    if bubble.phase == "inner":
        where = tr("at {time}", time=moment(trace, bubble.start, bubble.length * 10))
    else:
        where = tr("at the start") if bubble.phase == "fill" else tr("at the end")
    return (
        Span(f"{ticks(trace, bubble.length):>8} ", bold=True),
        Span(bubble_words(bubble), bubble.waits_for or bubble.cause),
        Span(f" {where}", "muted"),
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
    return Group(Text(), Text(tr("Overlap, as a share of the shorter pipe"), palette["muted"]), table)


def load_title(load: SideLoad) -> str:
    working, rows, side = int(load.working.sum()), len(load.time), load.side
    if load.rows_are == "launches":
        if rows > 1:
            return tr("{side}: median of {count} launches", side=side, count=f"{rows:,}")
        return tr("{side}: all cores", side=side)
    if load.source == "trace":
        counted = trn("{count} {side} core", "{count} {side} cores", rows, side=side)
    else:
        counted = trn("{count} {side} block", "{count} {side} blocks", rows, side=side)
    if working == rows or load.idle:
        return counted
    return tr("{working} of {cores} work", working=f"{working:,}", cores=counted)


def source_words(source: str) -> str:
    """Where a figure came from."""
    words = {
        "counters": tr("counters"),
        "trace": tr("trace"),
        "launches": tr("launches"),
        "chip": tr("chip"),
        "shapes": tr("shapes"),
        "budget": tr("budget"),
        "isolation runs": tr("isolation runs"),
    }
    return words.get(source, source)


def shown_loads(loads: Iterable[SideLoad]) -> list[SideLoad]:
    """From the counters if they have pipes, else from the trace."""
    with_pipes = [load for load in loads if load.busy_pct]
    return [load for load in with_pipes if load.source == with_pipes[0].source]


def occupancy_blocks(loads: Sequence[SideLoad]) -> list[Block]:
    blocks: list[Block] = []
    for load in sorted(loads, key=lambda load: load.idle):
        if load.idle:
            blocks.append(Paragraph(Span(tr("{cores}: idle, so left out", cores=load_title(load)), "muted")))
        else:
            shares = [Share(pipe, share, pipe) for pipe, share in load.busy_pct.items() if share >= 0.05]
            blocks += [Paragraph(Span(load_title(load), "muted")), Shares(shares)]
    return blocks


def task_blocks(trace: Trace, stats: TaskStats) -> list[Block]:
    listed = stats.totals[:_TASKS_LISTED]
    names = [task.name for task in listed]
    rows = [
        (
            f"{task.name} ({task.side})" if task.side and names.count(task.name) > 1 else task.name,
            f"{task.count:,}",
            ticks(trace, task.total / task.count),
            ticks(trace, task.longest),
        )
        for task in listed
    ]
    groups = [
        Share(f"{each.lanes} {each.name}" if each.lanes > 1 else each.name, each.busy_pct, "task")
        for each in stats.groups[:_TASKS_LISTED]
    ]
    return [
        Rows((tr("task"), tr("count"), tr("mean"), tr("longest")), rows),
        Paragraph(Span(tr("Busy, of the whole span"), "muted")),
        Shares(groups),
    ]


def spread_pct(durations_us: np.ndarray) -> float | None:
    """The interquartile range as a share of the median."""
    if len(durations_us) < 2:
        return None
    low, middle, high = quartiles(durations_us)
    return 100 * (high - low) / middle if middle > 0 else None


def _series_line(label: str, times_us: np.ndarray, palette: Palette, width: int) -> Text:
    extremes = tr("{low} to {high}", low=microseconds(times_us.min()), high=microseconds(times_us.max()))
    drawn = sparkline(times_us, max(8, width - cell_len(extremes) - _LABEL - 1))
    return Text.assemble(
        (set_cell_size(label, _LABEL), palette["muted"]), (drawn, palette["accent"]), f" {extremes}"
    )


def block_lines(loads: Iterable[SideLoad], palette: Palette, width: int) -> Iterator[Text]:
    """Each working side's blocks in order, by their time."""
    timed = [load for load in loads if load.rows_are == "blocks" and load.unit == "us" and not load.idle]
    for load in timed:
        times_us = load.time[np.isfinite(load.time)]
        if len(times_us) > 1:
            yield _series_line(load.side if len(timed) > 1 else tr("blocks"), times_us, palette, width)


def launch_lines(kernel: Kernel, palette: Palette, width: int) -> list[Text]:
    """Its launches' durations in order, and its tensors."""
    lines, muted = [], palette["muted"]
    if len(kernel.durations_us) > 1:
        lines.append(_series_line(tr("launches"), kernel.durations_us, palette, width))
    for role, label in (("input", tr("input")), ("output", tr("output"))):
        tensors = (each for each in kernel.tensors if each.role == role and each.shape)
        described = [_tensor_text(tensor, len(list(alike)), muted) for tensor, alike in groupby(tensors)]
        if described:
            lines.append(Text.assemble((set_cell_size(label, _LABEL), muted), Text(",  ").join(described)))
    return lines


def _tensor_text(tensor: Tensor, count: int, muted: str) -> Text:
    text = Text.assemble(tensor.shape, (f" {tensor.dtype} {tensor.format}".rstrip(), muted))
    if count > 1:
        text.append(" " + tr("({count} alike)", count=count), muted)
    return text
