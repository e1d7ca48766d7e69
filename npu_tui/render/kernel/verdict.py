"""A verdict, its findings with their advice, and a capture's warnings, as text."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.text import Text

from npu_tui.model.language import in_sequence, marked, tr
from npu_tui.model.units import microseconds, percent, times
from npu_tui.model.warnings import CaptureWarning
from npu_tui.render.document.blocks import Block, Bullets, Fields, Paragraph, Section, Span
from npu_tui.render.document.terminal import to_terminal
from npu_tui.render.drawing.palette import Palette
from npu_tui.render.kernel.budget import budget_picture, budget_title, is_worth_drawing
from npu_tui.render.kernel.edits import check_words, done_words, edit_list, edits_note
from npu_tui.render.kernel.figures import source_words
from npu_tui.verdict.result import LEAST_GAIN, Confidence, Finding, Outcome, Severity, Verdict

Detail = Literal["try", "where", "measured", "source", "ceiling", "step", "note", "unsure", "rule"]
REASONS: tuple[Detail, ...] = ("measured", "source", "ceiling", "step", "note", "unsure", "rule")
"""The working behind a finding, which is shown only when it is asked for."""

_LABELS: dict[Detail, str] = {
    "try": marked("Try"),
    "where": marked("Where"),
    "measured": marked("Measured"),
    "source": marked("Data from"),
    "ceiling": marked("Ceiling"),
    "step": marked("Step"),
    "note": marked("Note"),
    "unsure": marked("Unsure"),
    "rule": marked("Rule"),
}
_OUTCOMES: dict[Outcome, str] = {
    "NEEDS_OPTIMIZATION": marked("needs optimization"),
    "NEAR_LIMIT": marked("near the limit"),
    "NO_BOUND_FOUND": marked("no bound found"),
    "INSUFFICIENT_DATA": marked("insufficient data"),
}
_SEVERITIES: dict[Severity, str] = {
    "light": marked("light"),
    "moderate": marked("moderate"),
    "critical": marked("critical"),
}
_CONFIDENCES: dict[Confidence, str] = {
    "low": marked("{rules}; low confidence"),
    "medium": marked("{rules}; medium confidence"),
    "high": marked("{rules}; high confidence"),
}
_ADVISED_IN_FULL = 3
"""A report names the levers after these by their titles only."""


def outcome_words(verdict: Verdict) -> str:
    return tr(_OUTCOMES[verdict.outcome])


def severity_words(severity: Severity) -> str:
    return tr(_SEVERITIES[severity])


def verdict_role(verdict: Verdict) -> str:
    if verdict.outcome == "NEEDS_OPTIMIZATION" and verdict.findings:
        return verdict.findings[0].severity
    return "muted" if verdict.outcome == "INSUFFICIENT_DATA" else "good"


def headline(verdict: Verdict, palette: Palette) -> Text:
    return Text(verdict.headline, f"bold {palette[verdict_role(verdict)]}")


def gain(finding: Finding) -> str:
    return tr("up to {gain}", gain=times(finding.ceiling)) if finding.ceiling else ""


def _details(finding: Finding) -> dict[Detail, Sequence[str | None]]:
    sources = list(dict.fromkeys(source_words(each.source) for each in finding.measurements))
    measured = [each.text for each in finding.measurements]
    if len(sources) > 1:
        measured = [
            tr("{measurement}, from {source}", measurement=each.text, source=source_words(each.source))
            for each in finding.measurements
        ]
    step = None
    if finding.step_gain:
        saved, share = microseconds(finding.saves_us), percent(100 - 100 / finding.step_gain)
        step = tr("saves at most {time}, which is {share} of the run", time=saved, share=share)
    return {
        "try": [finding.first_step],
        "where": [finding.focus],
        "measured": measured,
        "source": sources if len(sources) == 1 else [],
        "ceiling": [f"{times(finding.ceiling)} = {finding.formula}" if finding.ceiling else finding.formula],
        "step": [step],
        "note": finding.notes,
        "unsure": [finding.doubt],
        "rule": [tr(_CONFIDENCES[finding.confidence], rules=", ".join((finding.rule_id, *finding.related)))],
    }


def finding_details(finding: Finding, only: Iterable[Detail] = _LABELS) -> list[tuple[str, str]]:
    """What stands behind a finding, as labelled lines in the order of `only`."""
    details = _details(finding)
    rows = []
    for detail in only:
        rows += [(tr(_LABELS[detail]), text) for text in details[detail] if text]
    return rows


def finding_text(finding: Finding) -> str:
    """For the clipboard."""
    lines = [f"[{severity_words(finding.severity)}] {finding.title}. {finding.sentence}"]
    lines += [f"{label}: {text}" for label, text in finding_details(finding)]
    lines += [f"{number}. {each.title}: {each.text}" for number, each in enumerate(finding.advice, 1)]
    return "\n".join(lines)


def labelled(rows: Iterable[tuple[str, str]], palette: Palette) -> RenderableType:
    return to_terminal([Fields(list(rows))], palette)


class _Title(Struct):
    """Severity, title and gain on one line or, where that would wrap, the title on its own."""

    finding: Finding
    palette: Palette

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        severity = Text(f"{severity_words(self.finding.severity)} ", self.palette[self.finding.severity])
        title = Text(self.finding.title, "bold")
        gained = Text(gain(self.finding), f"bold {self.palette['accent']}")
        fits = severity.cell_len + title.cell_len + gained.cell_len < options.max_width
        line = Text.assemble(severity, title if fits else "")
        yield Text.assemble(line, " " * (options.max_width - line.cell_len - gained.cell_len), gained)
        if not fits:
            yield title


def _cautions(finding: Finding) -> Sequence[str]:
    """Weak evidence, and a doubt about stopping, are never left to the details."""
    if finding.confidence == "low":
        return [tr("The evidence is weak.")]
    return finding.cautions


def _said(finding: Finding) -> str:
    return in_sequence((finding.sentence, *_cautions(finding)))


def finding_view(finding: Finding, palette: Palette, only: Iterable[Detail] = ()) -> RenderableType:
    return Group(
        _Title(finding, palette), Text(_said(finding)), labelled(finding_details(finding, only), palette)
    )


def advice_blocks(finding: Finding, in_full: int | None = None) -> list[Block]:
    """What to change for one finding."""
    return [Paragraph(Span(own_step(finding), bold=True)), edit_list(finding.advice, in_full)]


def own_step(finding: Finding) -> str:
    """A pack's rule can word a first step of its own."""
    titles = [advice.title for advice in finding.advice]
    return finding.first_step if finding.first_step and finding.first_step not in titles else ""


def _finding_section(finding: Finding, *, with_edits: bool) -> Section:
    title = (
        Span(f"{severity_words(finding.severity)} ", finding.severity),
        finding.title,
        Span(f"  {gain(finding)}".rstrip(), "accent"),
    )
    if with_edits:
        changes = advice_blocks(finding, in_full=1)
    else:
        changes = [Paragraph(Span(own_step(finding), bold=True))]
    return Section(title, [Paragraph(_said(finding)), *changes])


def leading_findings(verdict: Verdict) -> list[Finding]:
    """The first, and those that can gain 1% or more. The details have all."""
    others = [each for each in verdict.findings[1:] if each.ceiling is None or each.ceiling >= LEAST_GAIN]
    return [*verdict.findings[:1], *others]


def verdict_sections(verdict: Verdict) -> list[Block]:
    """For the reports. A kernel has one list of edits, and a run's findings each have their own."""
    title = (
        tr("Verdict: "),
        Span(verdict.headline, verdict_role(verdict)),
        Span(f"  ({outcome_words(verdict)})", "muted"),
    )
    said = verdict.reason or ("" if verdict.findings else tr("No rule has a finding."))
    findings = [_finding_section(each, with_edits=not verdict.edits) for each in leading_findings(verdict)]
    sections: list[Block] = [Section(title, [Paragraph(said), *findings])]
    if verdict.budget and is_worth_drawing(verdict.budget):
        sections.append(Section(budget_title(verdict.budget), [budget_picture(verdict.budget)]))
    if verdict.edits or verdict.done or verdict.source_note:
        changes = [
            edit_list(verdict.edits, _ADVISED_IN_FULL),
            Fields([(tr("Left out"), done_words(each)) for each in verdict.done]),
            edits_note(verdict, with_keys=False),
            *(Paragraph(Span(each.doubt or "", "muted")) for each in verdict.findings[:1]),
        ]
        sections.append(Section(tr("What to change"), changes))
    return sections


def _finding_working(finding: Finding, *, with_edits: bool) -> Section:
    edits = edit_list(finding.advice) if with_edits else None
    return Section(finding.title, [Fields(finding_details(finding, REASONS)), edits])


def working_blocks(verdict: Verdict) -> list[Block]:
    """Rule ids, thresholds and formulas, the levers' ids and checks, and what was not judged."""
    levers = [(each.title, Span(f"  {each.lever}  {check_words(each)}", "muted")) for each in verdict.edits]
    levers += [(each.title, Span(f"  {each.lever}", "muted")) for each in verdict.done]
    return [
        *(_finding_working(each, with_edits=not verdict.edits) for each in verdict.findings),
        Section(tr("Levers"), [Bullets(levers)]),
        Section(tr("Close to a threshold"), [Bullets([each.note for each in verdict.watches])]),
        Section(tr("Not judged"), [skipped_list(verdict)]),
    ]


def skipped_list(verdict: Verdict) -> Bullets:
    """Each reason once, with the rules that it holds up."""
    rules = defaultdict(list)
    for skipped in verdict.skipped:
        rules[skipped.reason].append(skipped.rule_id)
    return Bullets([(reason, Span(f"  {', '.join(ids)}", "muted")) for reason, ids in rules.items()])


def warning_list(warnings: Iterable[CaptureWarning]) -> Bullets:
    items = [
        (Span(tr("Warning: "), "moderate", bold=True), each.message, Span(f"  {each.code}", "muted"))
        for each in warnings
    ]
    return Bullets(items, Span("!", "moderate", bold=True))


def warnings_view(warnings: Iterable[CaptureWarning], palette: Palette) -> RenderableType:
    items = [(each.message, Span(f"  {each.code}", "muted")) for each in warnings]
    return to_terminal([Bullets(items, Span("!", "moderate", bold=True))], palette)
