"""The ranks of a job side by side, each split into compute, communication and idle."""

from collections.abc import Sequence
from typing import TypeVar

from npu_tui.analysis.application.ranks import JobRanks, RankRow
from npu_tui.analysis.application.steps import StepSplit
from npu_tui.model.language import tr, trn
from npu_tui.model.text import first_few
from npu_tui.render.application.breakdown import Breakdown, Heading, Number, TimeUnit, muted
from npu_tui.render.application.words import split_bar
from npu_tui.render.document.blocks import Paragraph, Span, Words

_Row = TypeVar("_Row", bound=StepSplit | RankRow)
_BAR_WIDTH = 20


def split_headings(rows: Sequence[_Row], waiting: Number[_Row] | None = None) -> list[Heading[_Row]]:
    longest_us, unit = max(row.split.span_us for row in rows), TimeUnit(row.split.span_us for row in rows)
    times: list[Heading[_Row]] = [
        unit.heading(tr("span"), lambda row: row.split.span_us, tr("from its first task to its last")),
        unit.heading(tr("compute"), lambda row: row.split.compute_us),
        unit.heading(
            tr("exposed"),
            lambda row: row.split.communication_us,
            tr("communication with no compute beside it"),
        ),
        unit.heading(tr("idle"), lambda row: row.split.idle_us),
    ]
    if waiting:
        times.append(
            unit.heading(tr("waiting"), waiting, tr("for a peer, in its collectives"), optional=True)
        )
    return [
        *(heading for heading in times if heading.says_something(rows)),
        Heading(
            tr("split"),
            _BAR_WIDTH,
            lambda row: split_bar(row.split, round(_BAR_WIDTH * row.split.span_us / longest_us)),
            help=tr("compute, exposed communication and idle, on one scale"),
            optional=True,
        ),
    ]


def _waiting_us(row: RankRow) -> float | None:
    return row.communication.wait_us if row.communication else None


def rank_breakdown(job: JobRanks) -> Breakdown[RankRow]:
    waited_for = set(job.waited_for)

    def name(row: RankRow) -> Words:
        stage = "" if row.stage is None else " " + tr("stage {number}", number=row.stage + 1)
        return (str(row.rank), Span(stage, "muted"), Span(" ◂" if row in waited_for else "", "critical"))

    rank: Heading[RankRow] = Heading(
        tr("rank"), 12 if job.stages else 6, name, help=tr("Enter shows this rank")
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
        notes.append(muted(tr("Only these steps are compared: {steps}.", steps=steps)))
    if job.world_size and job.world_size > len(job.rows):
        lacking = tr(
            "Only {count} of the job's {size} ranks are here. Another may be slower.",
            count=len(job.rows),
            size=job.world_size,
        )
        notes.append(muted(lacking))
    if not all(row.capture.kernels for row in job.rows):
        notes.append(muted(tr("Some ranks have only summary tables, so their kernels cannot be shown.")))
    return Breakdown(job.rows, [rank, *split_headings(job.rows, _waiting_us)], notes)
