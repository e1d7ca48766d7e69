"""A model's fix list, as a table."""

from collections.abc import Sequence

from msgspec import Struct

from npu_tui.analysis.launch_groups import short_label
from npu_tui.model.language import tr
from npu_tui.model.units import UNKNOWN, microseconds, percent, times
from npu_tui.render.application.breakdown import Breakdown, Heading, TimeUnit, muted
from npu_tui.render.document.blocks import Paragraph, Span, Words
from npu_tui.service.assess.application import RunAssessment
from npu_tui.service.assess.fixes import Fix

_LEAST_GAIN_SHOWN = 1.005
_SMALL_SHARE = 0.01
_STEADY_SHARE = 0.6


def whole_gain(gain: float | None) -> str:
    if gain is None:
        return UNKNOWN
    return times(gain) if gain >= _LEAST_GAIN_SHOWN else "<1.01x"


def fix_sentence(fix: Fix) -> str:
    """What a kernel's finding is worth to the run."""
    if fix.saves_us is None:
        return tr("The capture sets no bound on what this saves.")
    return tr(
        "It saves the whole run at most {time}, which is {gain}.",
        time=microseconds(fix.saves_us),
        gain=whole_gain(fix.gain),
    )


class SmallFixes(Struct, frozen=True):
    """One row for those that each save next to nothing."""

    fixes: tuple[Fix, ...]
    saves_us: float
    gain: float | None


FixRow = Fix | SmallFixes


def _what(row: FixRow) -> Words:
    if isinstance(row, SmallFixes):
        return Span(tr("{count} more, each under 1%", count=len(row.fixes)), "muted")
    finding = row.finding
    kernel = (Span(short_label(row.kernel), "task"), ": ") if row.kernel else ()
    doubt = Span(" " + tr("(a guess)") if finding.confidence == "low" else "", "muted")
    return (Span("● ", finding.severity), *kernel, finding.title, doubt)


def _searched(row: FixRow) -> str:
    if isinstance(row, SmallFixes):
        return ""
    return f"{row.kernel.label if row.kernel else ''} {row.finding.title}"


def _first_edit(row: FixRow) -> str:
    return "" if isinstance(row, SmallFixes) else row.finding.first_step or UNKNOWN


def _rows(run: RunAssessment) -> list[FixRow]:
    """The first fix keeps its row however little it saves. A kernel saves no more than it takes."""
    span_us = run.judged.split.span_us
    rows: list[FixRow] = list(run.fixes[:1])
    small = []
    for fix in run.fixes[1:]:
        most_us = fix.saves_us or (fix.kernel and fix.kernel.total_us) or span_us
        if most_us >= _SMALL_SHARE * span_us:
            rows.append(fix)
        else:
            small.append(fix)
    if len(small) < 2:
        return list(run.fixes)
    saves_us = sum(fix.saves_us or 0 for fix in small)
    gain = span_us / (span_us - saves_us) if saves_us < span_us else None
    return [*rows, SmallFixes(tuple(small), saves_us, gain)]


def _saving_heading(run: RunAssessment, rows: Sequence[FixRow]) -> Heading[FixRow]:
    """Where most of the run is steps of one kind, a saving is set against one step."""
    groups, judged = run.stats.step_groups, run.judged
    is_steady = len(groups) > 1 and groups[0].total_us > _STEADY_SHARE * judged.split.span_us
    steps = len(judged.steps) if is_steady else 1

    def saves_us(row: FixRow) -> float | None:
        return None if row.saves_us is None else row.saves_us / steps

    unit = TimeUnit(map(saves_us, rows))
    if is_steady:
        return unit.heading(tr("per step"), saves_us, tr("what it saves at most, as the mean over all steps"))
    return unit.heading(tr("saves"), saves_us, tr("at most, over the whole run"))


def fix_breakdown(run: RunAssessment) -> Breakdown[FixRow]:
    rows = _rows(run)
    notes: list[Paragraph | None] = [muted(_note(run))]
    if not run.stats.capture.tested:
        notes += [_unjudged(run), _without_chip(run)]
    headings: list[Heading[FixRow]] = [
        Heading(
            tr("what to fix"),
            58,
            _what,
            help=tr("Enter goes to the evidence, and e gives the advice"),
            grow=34,
            search=_searched,
        ),
        _saving_heading(run, rows),
        Heading(
            tr("gain"),
            6,
            lambda row: Span(whole_gain(row.gain), "accent", bold=True),
            lambda row: row.gain,
            tr("at most, as a speed-up of the whole run"),
        ),
        Heading(tr("try first"), 30, _first_edit, grow=24, optional=True),
    ]
    return Breakdown(
        rows,
        headings,
        notes,
        parts=_folded if any(map(_folded, rows)) else None,
        time_us=lambda row: row.saves_us or 0,
    )


def _folded(row: FixRow) -> tuple[Fix, ...]:
    return row.fixes if isinstance(row, SmallFixes) else ()


def _unjudged(run: RunAssessment) -> Paragraph | None:
    """Without this, a list that lacks the longest kernels would seem to clear them."""
    kernels, compute_us = run.stats.capture.kernels, run.stats.summed_compute_us
    bare = (each for each in kernels if each.counters is None and each.runs_on_cores)
    if (bare_us := sum(each.total_us or 0 for each in bare)) <= compute_us / 2:
        return None
    text = tr(
        "Kernels without counters take {share} of compute, so their causes are not known. Collect with "
        "--aic-metrics=PipeUtilization (in torch_npu, Level1 and AiCMetrics.PipeUtilization).",
        share=percent(100 * bare_us / compute_us),
    )
    return muted(text)


def _without_chip(run: RunAssessment) -> Paragraph | None:
    kernels = run.stats.capture.kernels
    if any(kernel.chip for kernel in kernels) or not any(kernel.tensors for kernel in kernels):
        return None
    return muted(tr("The chip is not known, so no kernel has a floor. Give --soc."))


def _note(run: RunAssessment) -> str:
    job, rank = run.judged.job, run.judged.rank
    if run.stats.capture.tested:
        return tr("A test's harness needs no fixing. 9 shows its kernel; H judges the whole run.")
    if not run.fixes:
        return tr("No rule has a finding on the run or on its longest kernels.")
    if job and rank in job.slow:
        return tr(
            "Each figure is the most that the whole run can gain. Work that moves to another rank is work of "
            "these kernels, so those two kinds of saving do not add up."
        )
    if job and job.waited_for and rank not in job.waited_for:
        return tr(
            "Each figure is the most that the whole run can gain. This rank waits for others, so a faster "
            "kernel helps only if they run it too."
        )
    return tr("Each figure is the most that the whole run can gain. No time is counted twice.")
