"""Saved runs, in the terminal and as JSON."""

import json
import shlex
from collections.abc import Iterator

import msgspec
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from npu_tui.model.text import counted, printable
from npu_tui.model.units import UNKNOWN, byte_size, in_unit, microseconds
from npu_tui.render.drawing.palette import Palette
from npu_tui.service.runs import RunList, SavedRun, Summary, data_root, run_log

SCHEMA = "npu-tui.runs/1"


def summary_cells(summary: Summary) -> tuple[str, str, str, str]:
    """Kernel, chip, duration and headline, safe to show."""
    more = f" +{summary.kernels - 1}" if summary.kernels > 1 else ""
    more += f" ({summary.captures} captures)" if summary.captures > 1 else ""
    cycles = summary.span_cycles
    return (
        printable(summary.kernel or UNKNOWN) + more,
        printable(summary.chip or UNKNOWN),
        in_unit(cycles, "cycles") if cycles else microseconds(summary.duration_us),
        ("(synthetic) " if summary.synthetic else "") + printable(summary.headline or UNKNOWN),
    )


def saved_at(run: SavedRun) -> str:
    return f"{run.saved.astimezone():%Y-%m-%d %H:%M}"


def marks(run: SavedRun, baseline_id: str | None) -> list[str]:
    states = {"baseline": run.id == baseline_id, "starred": run.starred, "linked": run.linked}
    return [mark for mark, holds in states.items() if holds]


class RunsTable:
    """Two lines a run, so that neither a label nor a headline is cut."""

    def __init__(self, listed: RunList, baseline_id: str | None, palette: Palette) -> None:
        self._listed, self._baseline_id, self._palette = listed, baseline_id, palette

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        muted = self._palette["muted"]
        table = Table(box=None, pad_edge=False, header_style=f"not bold {muted}")
        table.add_column("run", overflow="fold", max_width=max(options.max_width // 4, 12))
        table.add_column("kernel", overflow="fold")
        table.add_column("duration", justify="right", no_wrap=True)
        table.add_column("saved", justify="right", no_wrap=True)
        for run in self._listed.runs:
            kernel, chip, duration, headline = summary_cells(run.summary)
            state = ", ".join(marks(run, self._baseline_id))
            table.add_row(
                Text.assemble(
                    (printable(run.name), "bold"), "\n", (printable(run.id) * bool(run.label), muted)
                ),
                Text.assemble(kernel, "\n", (headline, muted)),
                Text.assemble(duration, "\n", (chip, muted)),
                Text.assemble(saved_at(run), "\n", (state.replace(", l", ",\nl"), self._palette["accent"])),
            )
        if self._listed.runs:
            yield table


def _facts(run: SavedRun, baseline_id: str | None) -> Iterator[tuple[str, str | None]]:
    yield "id", run.id
    yield "label", ", ".join(run.names[1:])
    yield "marks", ", ".join(marks(run, baseline_id))
    yield "saved", saved_at(run)
    yield from zip(("kernel", "chip", "duration", "verdict"), summary_cells(run.summary), strict=True)
    yield "profiler", run.summary.producer
    yield "imported from", run.source
    yield "data", f"{counted(len(run.files), 'file')}, {byte_size(run.size)}, in {data_root(run)}"
    yield "log", str(run_log(run) or "")
    if run.recipe:
        yield "command", shlex.join(run.recipe.command)
        yield "build", run.recipe.build
    yield from run.conditions.items()
    yield from run.provenance.items()
    yield from (("warning", warning.message) for warning in run.warnings)


def run_view(run: SavedRun, baseline_id: str | None, palette: Palette) -> RenderableType:
    """All that its record says."""
    table = Table.grid(padding=(0, 2))
    table.add_column(overflow="fold")
    table.add_column(overflow="fold")
    for name, value in _facts(run, baseline_id):
        if value:
            table.add_row(Text(printable(name), palette["muted"]), Text(printable(value)))
    return table


def runs_json(listed: RunList, baseline_id: str | None) -> str:
    """A recipe is left out, since its environment may hold secrets."""
    keys = ("id", "label", "aliases", "saved", "starred", "linked", "source", "size", "summary", "conditions")
    document = {
        "schema": SCHEMA,
        "baseline": baseline_id,
        "runs": [
            {key: getattr(run, key) for key in keys} | {"path": str(data_root(run))} for run in listed.runs
        ],
        "unreadable": [{"folder": str(each.folder), "reason": each.reason} for each in listed.unreadable],
    }
    return json.dumps(msgspec.to_builtins(document), indent=2) + "\n"
