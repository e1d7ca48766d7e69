"""Short words on a whole run: its split, its gaps, and its kernels' names."""

from itertools import groupby

from rich.text import Text

from npu_tui.analysis.application.gaps import GapCause, IdleGap
from npu_tui.analysis.run import RunSplit
from npu_tui.model.capture import Kernel
from npu_tui.model.language import marked, tr
from npu_tui.model.units import microseconds, percent
from npu_tui.render.document.blocks import Span
from npu_tui.render.drawing.palette import Palette

CAUSES = {
    GapCause.PYTHON_LATE: marked("Python late"),
    GapCause.LAUNCH_LATE: marked("launch late"),
    GapCause.QUEUED: marked("already queued"),
    GapCause.UNKNOWN: marked("unknown"),
}
CAUSE_ROLES = {
    GapCause.PYTHON_LATE: "moderate",
    GapCause.LAUNCH_LATE: "MTE1",
    GapCause.QUEUED: "accent",
    GapCause.UNKNOWN: "muted",
}


def gap_line(gap: IdleGap) -> str:
    length, cause = microseconds(gap.length_us), tr(CAUSES[gap.cause])
    if gap.kernel is None:
        return tr("{length} idle: {cause}", length=length, cause=cause)
    task = f"{gap.kernel} ({gap.operator})" if gap.operator else gap.kernel
    return tr("{length} idle before {task}: {cause}", length=length, task=task, cause=cause)


def short_shapes(kernel: Kernel) -> str:
    """`8x64, 8x64, () -> 8x64` is `8x64 (2) -> 8x64`: without absent inputs, and with repeats counted."""
    sides = []
    for role in ("input", "output"):
        shapes = (tensor.shape for tensor in kernel.tensors if tensor.role == role and tensor.shape)
        runs = [(shape, len(list(same))) for shape, same in groupby(shapes)]
        sides.append(", ".join(shape if count == 1 else f"{shape} ({count})" for shape, count in runs))
    return " -> ".join(sides).removesuffix(" -> ").strip()


def _parts(split: RunSplit) -> list[tuple[str, float, str, str]]:
    """Each with its share, its colour and its glyph."""
    parts = [
        (tr("compute"), split.compute_pct, "VECTOR", "█"),
        (tr("exposed communication"), split.communication_pct, "MTE2", "▒"),
        (tr("idle"), split.idle_pct, "faint", "·"),
        (tr("not recorded"), split.unrecorded_pct, "muted", "░"),
    ]
    return [part for part in parts if part[1] > 0]


def split_bar(split: RunSplit, width: int) -> tuple[Span, ...]:
    spans, done_pct, drawn = [], 0.0, 0
    for _, share, role, glyph in _parts(split):
        done_pct += share
        cells = round(width * done_pct / 100) - drawn
        spans.append(Span(glyph * cells, role))
        drawn += cells
    return tuple(spans)


def split_lines(split: RunSplit, palette: Palette, width: int) -> list[Text]:
    """A legend, and one stacked bar."""
    legend = Text(f"{microseconds(split.span_us)} ", "bold")
    for label, share, role, glyph in _parts(split):
        legend.append(f"  {glyph} ", palette[role]).append(f"{label} {percent(share)}", "not bold")
    if split.devices > 1:
        legend.append("  " + tr("over {count} devices", count=split.devices), f"not bold {palette['muted']}")
    bar = [(span.text, palette[span.role]) for span in split_bar(split, width)]
    return [legend, Text.assemble(*bar, no_wrap=True)]
