"""Steps, and the ranks of a job, side by side."""

from collections.abc import Sequence
from typing import TypeVar

from npu_tui.analysis.application.ranks import JobRanks, RankRow
from npu_tui.analysis.application.steps import StepSplit
from npu_tui.model.language import tr, trn
from npu_tui.model.text import first_few
from npu_tui.render.application.breakdown import Breakdown, Heading, muted, time_heading
from npu_tui.render.application.words import split_bar
from npu_tui.render.document.blocks import Paragraph, Span, Words
from npu_tui.service.assess.application import RunAssessment

_Row = TypeVar("_Row", bound=StepSplit | RankRow)
_BAR_WIDTH = 20


def _split_headings(rows: Sequence[_Row], *more: Heading[_Row]) -> list[Heading[_Row]]:
    longest_us = max(row.split.span_us for row in rows)
    return [
        time_heading(tr("span"), lambda row: row.split.span_us, tr("from its first task to its last")),
        time_heading(tr("compute"), lambda row: row.split.compute_us),
        time_heading(
            tr("exposed"),
            lambda row: row.split.communication_us,
            tr("communication with no compute beside it"),
        ),
        time_heading(tr("idle"), lambda row: row.split.idle_us),
        *more,
        Heading(
            tr("split"),
            _BAR_WIDTH,
            lambda row: split_bar(row.split, round(_BAR_WIDTH * row.split.span_us / longest_us)),
            help=tr("compute, exposed communication and idle, on one scale"),
            optional=True,
        ),
    ]


def step_breakdown(run: RunAssessment) -> Breakdown[StepSplit] | None:
    if len(steps := run.stats.steps) < 2:
        return None
    step: Heading[StepSplit] = Heading(
        tr("step"), 6, lambda row: str(row.step), help=tr("Enter shows this step alone")
    )
    note = muted(tr("The time between two steps is in neither. --step N shows one step alone."))
    return Breakdown(steps, [step, *_split_headings(steps)], [note])


def rank_breakdown(job: JobRanks) -> Breakdown[RankRow]:
    def name(row: RankRow) -> Words:
        stage = "" if row.stage is None else " " + tr("stage {number}", number=row.stage + 1)
        return (str(row.rank), Span(stage, "muted"), Span(" ◂" if row in job.waited_for else "", "critical"))

    rank: Heading[RankRow] = Heading(
        tr("rank"), 12 if job.stages else 6, name, help=tr("Enter shows this rank")
    )
    waiting: Heading[RankRow] = time_heading(
        tr("waiting"),
        lambda row: row.communication.wait_us if row.communication else None,
        tr("for a peer, in its collectives"),
        optional=True,
    )
    notes = []
    if job.waited_for:
        ranks = first_few([str(row.rank) for row in job.waited_for], 8)
        waited = trn(
            "The others wait for rank {ranks}.",
            "The others wait for ranks {ranks}.",
            len(job.waited_for),
            ranks=ranks,
        )
        notes.append(Paragraph((Span("◂ ", "critical"), waited)))
    if job.shared_steps:
        steps = first_few(list(map(str, job.shared_steps)), 8)
        notes.append(muted(tr("Only the steps that all ranks have are compared: {steps}.", steps=steps)))
    if job.world_size and job.world_size > len(job.rows):
        lacking = tr(
            "Only {count} of the job's {size} ranks are here. Another may be slower.",
            count=len(job.rows),
            size=job.world_size,
        )
        notes.append(muted(lacking))
    if not all(row.capture.kernels for row in job.rows):
        notes.append(muted(tr("Some ranks have only summary tables, so their kernels cannot be shown.")))
    return Breakdown(job.rows, [rank, *_split_headings(job.rows, waiting)], notes)
