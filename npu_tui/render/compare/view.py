"""A comparison in the terminal, from 78 columns up: the decision, then why, then how far to trust it."""

from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.measure import Measurement
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from npu_tui.analysis.compare.changes import FigureChange
from npu_tui.model.text import printable
from npu_tui.model.units import percent
from npu_tui.render.compare import words
from npu_tui.render.drawing.glyphs import slim_bar
from npu_tui.render.drawing.palette import Palette
from npu_tui.render.drawing.spacing import spaced
from npu_tui.service.comparison import Comparison, Pair

LISTED = 25
"""Lines of a long list that are shown. JSON, Markdown and HTML have them all."""


def comparison_view(comparison: Comparison, palette: Palette) -> RenderableType:
    """One pair in full, or a table of many."""
    sides = [
        words.Line("baseline", words.origin_name(comparison.base)),
        words.Line("new", words.origin_name(comparison.new)),
    ]
    if len(comparison.pairs) == 1:
        (pair,) = comparison.pairs
        lead, body = decision_panel(pair, palette), list(_reasons(pair, palette))
    else:
        lead, body = overview_panel(comparison, palette), [_pairs_table(comparison, palette)]
    return spaced(
        Group(lead, _lines(sides, palette)),
        *body,
        _figures([("Whole run", comparison.run_changes)], palette) if comparison.run_changes else None,
        _section("Not compared", words.left_out(comparison), palette),
        _section("Conditions", words.condition_lines(comparison.pairs), palette),
        _warnings(words.warning_messages(comparison), palette),
    )


def pair_view(pair: Pair, palette: Palette) -> RenderableType:
    return spaced(
        decision_panel(pair, palette),
        *_reasons(pair, palette),
        _section("Conditions", words.condition_lines([pair]), palette),
        _warnings([warning.message for warning in pair.warnings], palette),
    )


def decision_panel(pair: Pair, palette: Palette) -> RenderableType:
    outcome, role = pair.outcome, words.DECISION_ROLES[pair.decision]
    longest = max(outcome.base.median, outcome.new.median)
    bars = Table.grid(padding=(0, 2), expand=True)
    bars.add_column(no_wrap=True)
    bars.add_column(ratio=1)
    bars.add_column(justify="right", no_wrap=True)
    bars.add_column()
    for name, sample, colour in (("baseline", outcome.base, "faint"), ("new", outcome.new, role)):
        bars.add_row(
            Text(name, palette["muted"]),
            _Bar(sample.median / longest, palette[colour]),
            Text(words.median(outcome, sample), "bold"),
            Text(words.launches(sample), palette["muted"]),
        )
    forced = [_plain(each.message, palette["critical"]) for each in pair.warnings if each.code == "forced"]
    badge = _badge(pair.decision, words.headline(pair), palette)
    body = Group(badge, *forced, Text(), bars, Text(), Text(words.grounds(outcome)))
    return _panel(words.pair_title(pair), body, role, pair.synthetic, palette)


def overview_panel(comparison: Comparison, palette: Palette) -> RenderableType:
    mean, tally = words.overview(comparison)
    body = Group(_badge(comparison.decision, mean, palette), Text(), Text(tally))
    synthetic = comparison.base.synthetic or comparison.new.synthetic
    return _panel("", body, words.DECISION_ROLES[comparison.decision], synthetic, palette)


def pair_row(pair: Pair, palette: Palette) -> tuple[Text, ...]:
    """The cells under `compare_words.PAIRS_HEADER`."""
    colour = palette[words.DECISION_ROLES[pair.decision]]
    stressed = colour if pair.decision == "NOISE" else f"bold {colour}"
    styles = (stressed, "", "", "", stressed, "", palette["muted"])
    return tuple(_plain(*cell) for cell in zip(words.pair_cells(pair), styles, strict=True))


class _Bar:
    """As wide as its column."""

    def __init__(self, fraction: float, colour: str) -> None:
        self._fraction, self._colour = fraction, colour

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Text(slim_bar(self._fraction, options.max_width), self._colour, no_wrap=True)

    def __rich_measure__(self, console: Console, options: ConsoleOptions) -> Measurement:
        return Measurement(1, options.max_width)


def _plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style, overflow="fold")


def _badge(decision: str, text: str, palette: Palette) -> Text:
    colour = palette[words.DECISION_ROLES[decision]]
    return Text.assemble((f" {decision} ", f"bold reverse {colour}"), "  ", (text, f"bold {colour}"))


def _panel(title: str, body: Group, role: str, synthetic: bool, palette: Palette) -> Panel:
    return Panel(
        body,
        box.ROUNDED,
        title=_plain(title, f"bold {palette['text']}") if title else None,
        title_align="left",
        subtitle=Text("synthetic data", palette["moderate"]) if synthetic else None,
        subtitle_align="right",
        border_style=palette[role],
    )


def _heading(title: str, palette: Palette) -> Text:
    return Text(title, f"bold {palette['accent']}")


def _lines(lines: Sequence[words.Line], palette: Palette, lead_width: int = 8) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for line in lines[:LISTED]:
        table.add_row(Text(line.lead.ljust(lead_width), palette[line.role]), _plain(line.text))
    if len(lines) > LISTED:
        table.add_row(
            "", Text(f"and {len(lines) - LISTED} more; --format md lists them all", palette["muted"])
        )
    return table


def _section(title: str, lines: Iterable[words.Line], palette: Palette, lead_width: int = 8) -> Group | None:
    rows = list(lines)
    return Group(_heading(title, palette), _lines(rows, palette, lead_width)) if rows else None


def _warnings(messages: Sequence[str], palette: Palette) -> Group | None:
    return _section("Warnings", (words.Line("!", message, "moderate") for message in messages), palette, 1)


def _reasons(pair: Pair, palette: Palette) -> Iterator[RenderableType | None]:
    yield _section("Findings", words.verdict_lines(pair), palette)
    yield _Pipes(pair, palette) if pair.changes.pipes else None
    yield _figures(groups, palette) if (groups := words.figure_groups(pair)) else None
    yield _section("Lanes that only one side has", words.lane_lines(pair), palette)


def _table(palette: Palette) -> Table:
    return Table(box=None, pad_edge=False, header_style=f"not bold {palette['muted']}")


def _figures(groups: Sequence[tuple[str, Sequence[FigureChange]]], palette: Palette) -> Table:
    table = Table.grid(padding=(0, 3))
    table.add_column()
    for _ in range(3):
        table.add_column(justify="right", no_wrap=True)
    for index, (title, changes) in enumerate(groups):
        if index:
            table.add_row()
        table.add_row(
            _heading(title, palette), *(Text(h, palette["muted"]) for h in ("baseline", "new", "change"))
        )
        for name, base, new, step in map(words.change_cells, changes):
            indent = "  " if name.startswith("while ") else ""
            table.add_row(Text(indent + name), Text(base), Text(new), Text(step, "bold"))
    return table


class _Pipes:
    """The two columns of bars share what the figures leave, and always have one scale."""

    _FIGURES_WIDTH = 62
    _WIDEST_BAR = 24

    def __init__(self, pair: Pair, palette: Palette) -> None:
        self._pair, self._palette = pair, palette

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        pair, palette = self._pair, self._palette
        width = min((options.max_width - self._FIGURES_WIDTH) // 2, self._WIDEST_BAR)

        def meter(busy_pct: float | None, colour: str) -> Text:
            return Text.assemble(f"{percent(busy_pct):>5} ", (slim_bar((busy_pct or 0) / 100, width), colour))

        table = _table(palette)
        for header in ("", "baseline", "new", "change", "was busy", "now busy"):
            table.add_column(
                header, justify="left" if header.endswith("busy") or not header else "right", no_wrap=True
            )
        for pipe in pair.changes.pipes:
            _, base, new, step = words.change_cells(pipe.time)
            table.add_row(
                Text(words.pipe_name(pipe, pair), palette[pipe.pipe]),
                Text(base),
                Text(new),
                Text(step, "bold"),
                meter(pipe.busy_pct.base, palette.tint(pipe.pipe, 0.5)),
                meter(pipe.busy_pct.new, palette[pipe.pipe]),
            )
        yield _heading(f"Pipe time per working core ({pair.changes.source})", palette)
        yield table


class _PairsTable:
    """Where a name and an interval do not both fit, the interval gives way."""

    _ROOM_FOR_INTERVALS = 100

    def __init__(self, pairs: Sequence[Pair], palette: Palette) -> None:
        self._pairs, self._palette = pairs, palette

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        columns = None if options.max_width >= self._ROOM_FOR_INTERVALS else -1
        table = _table(self._palette)
        for index, header in enumerate(words.PAIRS_HEADER[:columns]):
            table.add_column(header, justify="right" if index > 1 else "left", no_wrap=header != "kernel")
        for pair in self._pairs:
            table.add_row(*pair_row(pair, self._palette)[:columns])
        yield table


def _pairs_table(comparison: Comparison, palette: Palette) -> Group:
    note = f"{words.pairs_footnote(comparison)} --kernel NAME says why one changed.".strip()
    return Group(_PairsTable(comparison.pairs, palette), Text(note, palette["muted"]))
