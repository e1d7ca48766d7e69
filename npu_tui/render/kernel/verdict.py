"""A verdict, its findings and a capture's warnings, as text."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from npu_tui.model.language import tr
from npu_tui.model.units import times
from npu_tui.model.warnings import CaptureWarning
from npu_tui.render.document.blocks import Block, Bullets, Fields, Paragraph, Section, Span
from npu_tui.render.drawing.palette import Palette
from npu_tui.verdict.result import Finding, Verdict

OUTCOME_WORDS = {
    "NEEDS_OPTIMIZATION": "needs optimization",
    "NEAR_LIMIT": "near the limit",
    "NO_BOUND_FOUND": "no bound found",
    "INSUFFICIENT_DATA": "insufficient data",
}


def verdict_role(verdict: Verdict) -> str:
    if verdict.outcome == "NEEDS_OPTIMIZATION" and verdict.findings:
        return verdict.findings[0].severity
    return "muted" if verdict.outcome == "INSUFFICIENT_DATA" else "good"


def headline(verdict: Verdict, palette: Palette) -> Text:
    return Text(verdict.headline, f"bold {palette[verdict_role(verdict)]}")


def gain(finding: Finding) -> str:
    return f"up to {times(finding.ceiling)}" if finding.ceiling else ""


def finding_details(finding: Finding) -> list[tuple[str, str]]:
    """All that stands behind a finding, as labelled lines."""
    rules = ", ".join((finding.rule_id, *finding.related))
    ceiling = f"{times(finding.ceiling)} = " if finding.ceiling else ""
    sources = list(dict.fromkeys(each.source for each in finding.measurements))
    measured = [
        f"{each.text}, from {each.source}" if len(sources) > 1 else each.text for each in finding.measurements
    ]
    return [
        *(("Measured", text) for text in measured),
        *([("Source", sources[0])] if len(sources) == 1 else []),
        *([("Ceiling", ceiling + finding.formula)] if finding.formula else []),
        *(("Note", note) for note in finding.notes),
        *([("Try", finding.first_step)] if finding.first_step else []),
        ("Rule", f"{rules}; {finding.confidence} confidence"),
    ]


def finding_text(finding: Finding) -> str:
    """For the clipboard."""
    title = f"[{finding.severity}] {finding.title}. {finding.sentence}"
    return "\n".join((title, *(f"{label}: {text}" for label, text in finding_details(finding))))


def labelled(rows: Iterable[tuple[str, str]], palette: Palette) -> Table:
    table = Table.grid(padding=(0, 1))
    table.add_column(style=palette["muted"], no_wrap=True)
    table.add_column(overflow="fold")
    previous = None
    for label, text in rows:
        table.add_row(Text("" if label == previous else label), Text(text))
        previous = label
    return table


@dataclass
class _Title:
    """Severity, title and gain on one line or, where that would wrap, the title on its own."""

    finding: Finding
    palette: Palette

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        severity = Text(f"{self.finding.severity} ", self.palette[self.finding.severity])
        title, gained = (
            Text(self.finding.title, "bold"),
            Text(gain(self.finding), f"bold {self.palette['accent']}"),
        )
        fits = severity.cell_len + title.cell_len + gained.cell_len < options.max_width
        line = Text.assemble(severity, title if fits else "")
        yield Text.assemble(line, " " * (options.max_width - line.cell_len - gained.cell_len), gained)
        if not fits:
            yield title


def finding_view(finding: Finding, palette: Palette, only: Sequence[str] | None = None) -> RenderableType:
    """`only` names the details to show, in order."""
    details = finding_details(finding)
    if only is not None:
        details = [row for label in only for row in details if row[0] == label]
    return Group(_Title(finding, palette), Text(finding.sentence), labelled(details, palette))


def skipped_by_reason(verdict: Verdict) -> list[tuple[str, str]]:
    """Each reason once, with the rules that it holds up."""
    rules = defaultdict(list)
    for skipped in verdict.skipped:
        rules[skipped.reason].append(skipped.rule_id)
    return [(reason, ", ".join(ids)) for reason, ids in rules.items()]


def skipped_view(verdict: Verdict, palette: Palette) -> RenderableType:
    return bulleted(
        Text.assemble(reason, (f"  {ids}", palette["muted"])) for reason, ids in skipped_by_reason(verdict)
    )


def warnings_view(warnings: Iterable[CaptureWarning], palette: Palette) -> RenderableType:
    lines = (Text.assemble(each.message, (f"  {each.code}", palette["muted"])) for each in warnings)
    return bulleted(lines, Text("!", f"bold {palette['moderate']}"))


def bulleted(lines: Iterable[Text], bullet: Text | str = "-") -> Table:
    table = Table.grid(padding=(0, 1))
    table.add_column()
    table.add_column(overflow="fold")
    for line in lines:
        table.add_row(bullet, line)
    return table


def verdict_sections(verdict: Verdict) -> list[Block]:
    """For the reports."""
    title = (
        tr("Verdict: "),
        Span(verdict.headline, verdict_role(verdict)),
        Span(f"  ({OUTCOME_WORDS[verdict.outcome]})", "muted"),
    )
    findings = [
        Section(
            (
                Span(f"{each.severity} ", each.severity),
                each.title,
                Span(f"  {gain(each)}".rstrip(), "accent"),
            ),
            [Paragraph(each.sentence), Fields(finding_details(each))],
        )
        for each in verdict.findings
    ]
    said = verdict.reason or ("" if findings else tr("No rule has a finding."))
    return [
        Section(title, [Paragraph(said), *findings]),
        Section(tr("Close to a threshold"), [Bullets([each.note for each in verdict.watches])]),
    ]


def skipped_section(verdict: Verdict) -> Section:
    items = [(reason, Span(f"  {ids}", "muted")) for reason, ids in skipped_by_reason(verdict)]
    return Section(tr("Not judged"), [Bullets(items)])


def warning_list(warnings: Iterable[CaptureWarning]) -> Bullets:
    items = [
        (Span(tr("Warning: "), "moderate", bold=True), each.message, Span(f"  {each.code}", "muted"))
        for each in warnings
    ]
    return Bullets(items, Span("!", "moderate", bold=True))
