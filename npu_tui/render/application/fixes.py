"""A model's fix list, as a table."""

from npu_tui.analysis.launch_groups import short_label
from npu_tui.model.language import tr
from npu_tui.model.units import UNKNOWN, microseconds, percent, times
from npu_tui.render.application.breakdown import Breakdown, Heading, muted, time_heading
from npu_tui.render.document.blocks import Paragraph, Span, Words
from npu_tui.service.assess.application import RunAssessment
from npu_tui.service.assess.fixes import Fix

_LEAST_GAIN_SHOWN = 1.005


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


def _what(fix: Fix) -> Words:
    finding = fix.finding
    kernel = (Span(short_label(fix.kernel), "task"), ": ") if fix.kernel else ()
    doubt = Span(" " + tr("(a guess)") if finding.confidence == "low" else "", "muted")
    return (Span("● ", finding.severity), *kernel, finding.title, doubt)


def fix_breakdown(run: RunAssessment) -> Breakdown[Fix]:
    headings: list[Heading[Fix]] = [
        Heading(
            tr("what to fix"),
            58,
            _what,
            help=tr("Enter goes to the evidence, and e gives the advice"),
            grow=34,
            search=lambda fix: f"{fix.kernel.label if fix.kernel else ''} {fix.finding.title}",
        ),
        time_heading(tr("saves"), lambda fix: fix.saves_us, tr("at most, over the whole run")),
        Heading(
            tr("gain"),
            6,
            lambda fix: Span(whole_gain(fix.gain), "accent", bold=True),
            lambda fix: fix.gain,
            tr("at most, as a speed-up of the whole run"),
        ),
        Heading(tr("try first"), 30, lambda fix: fix.finding.first_step or UNKNOWN, grow=24, optional=True),
    ]
    notes = [muted(_note(run)), _unjudged(run)]
    return Breakdown(run.fixes, headings, notes, time_us=lambda fix: fix.saves_us or 0)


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


def _note(run: RunAssessment) -> str:
    job, rank = run.stats.job, run.stats.rank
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
