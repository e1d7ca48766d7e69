"""Compute time by operator type, by caller and by avoidable kind, as tables that unfold into kernels."""

from collections.abc import Sequence

from npu_tui.analysis.application.totals import Caller, KernelPart, LaunchTotal, by_caller, by_operator_type
from npu_tui.analysis.launch_groups import short_label
from npu_tui.model.language import marked, tr, trn
from npu_tui.model.units import microseconds
from npu_tui.render.application.breakdown import (
    Breakdown,
    Heading,
    TimeUnit,
    count_heading,
    fine_percent,
    muted,
    share_heading,
)
from npu_tui.render.application.words import short_shapes
from npu_tui.render.document.blocks import Span, Words
from npu_tui.service.assess.application import RunAssessment

TotalRow = LaunchTotal | KernelPart
_CALLERS: dict[Caller, str] = {
    "operator": marked("framework operator"),
    "module": marked("module"),
    "line": marked("Python line"),
}


def type_breakdown(run: RunAssessment) -> Breakdown[TotalRow] | None:
    note = tr(
        "Durations are added up, so kernels that run side by side count in full. Collectives are left out."
    )
    return _breakdown(run, tr("operator type"), by_operator_type(run.stats.capture), [note], by_shape=True)


def caller_breakdown(caller: Caller, run: RunAssessment) -> Breakdown[TotalRow] | None:
    totals = by_caller(run.stats.capture, caller)
    note = tr(
        "Counted here: the {count} launches for which the host's trace gives this. They take {time}.",
        count=f"{sum(total.launches for total in totals):,}",
        time=microseconds(sum(total.total_us for total in totals)),
    )
    return _breakdown(run, tr(_CALLERS[caller]), totals, [note])


def avoidable_breakdown(run: RunAssessment) -> Breakdown[TotalRow] | None:
    work = run.stats.avoidable
    totals = [work.ai_cpu, work.weights, work.conversions]
    totals += [each.launches for each in work.chains] + [each.launches for each in work.small_runs]
    notes = [tr("A launch is in one row at most, and only time with no other kernel beside it counts.")]
    notes += [
        tr(
            "{operators} occurs {repeats} times. Fusing it saves up to {time}.",
            operators=each.launches.name,
            repeats=f"{each.repeats:,}",
            time=microseconds(each.saves_us),
        )
        for each in work.small_runs
    ]
    listed = sorted((total for total in totals if total.parts), key=lambda total: -total.total_us)
    return _breakdown(run, tr("work"), listed, notes, per_device=True)


def _breakdown(
    run: RunAssessment,
    title: str,
    totals: Sequence[LaunchTotal],
    notes: Sequence[str],
    *,
    by_shape: bool = False,
    per_device: bool = False,
) -> Breakdown[TotalRow] | None:
    kernels, compute_us = run.stats.capture.kernels, run.stats.summed_compute_us
    run_us = run.split.span_us * run.split.devices
    if per_device:
        compute_us, run_us = compute_us / run.split.devices, run.split.span_us
    if not totals or not compute_us:
        return None

    def name(row: TotalRow) -> str:
        if isinstance(row, LaunchTotal):
            return row.name
        return (by_shape and short_shapes(kernels[row.kernel])) or short_label(kernels[row.kernel])

    def detail(row: TotalRow) -> Words:
        if isinstance(row, KernelPart):
            return short_label(kernels[row.kernel]) if by_shape else short_shapes(kernels[row.kernel])
        return Span(trn("{count} kernel", "{count} kernels", len(row.parts)), "muted")

    headings: list[Heading[TotalRow]] = [
        Heading(title, 36, name, help=tr("Enter unfolds a row, or opens a kernel"), grow=24),
        TimeUnit(total.total_us for total in totals).heading(
            tr("total"), lambda row: row.total_us, tr("the sum of the launches' durations")
        ),
        share_heading(
            tr("of compute"),
            lambda row: 100 * row.total_us / compute_us,
            tr("of the sum of all kernels' durations, without collectives"),
        ),
        Heading(
            tr("of run"),
            6,
            lambda row: fine_percent(100 * row.total_us / run_us),
            lambda row: row.total_us,
            tr("of the time from the first task to the last"),
        ),
        count_heading(tr("launches"), lambda row: row.launches),
        Heading(tr("kernels"), 30, detail, grow=40, optional=True),
    ]
    return Breakdown(
        totals,
        headings,
        [muted(note) for note in notes],
        parts=lambda row: row.parts if isinstance(row, LaunchTotal) else (),
        time_us=lambda row: row.total_us,
        of_whole=lambda time_us: tr("{share} of compute", share=fine_percent(100 * time_us / compute_us)),
    )
