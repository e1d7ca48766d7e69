"""An MC² kernel beside its two halves, for reports."""

from typing import TypedDict

from npu_tui.model.isolation import Isolation
from npu_tui.model.language import tr
from npu_tui.model.units import microseconds, percent, times
from npu_tui.render.document.blocks import Paragraph, Rows, Section, Span, Words


class IsolatedRankJson(TypedDict):
    rank: int
    compute_us: float | None
    comm_us: float | None
    fused_us: float | None


class IsolationJson(TypedDict):
    t_compute_us: float
    t_comm_us: float
    t_full_us: float
    r_value: float
    mask_ratio: float
    rank_imbalance: float
    most_speedup: float
    mte2_ratio_pure: float | None
    mte2_ratio_full: float | None
    compute_kernel: str
    comm_kernel: str
    ranks: list[IsolatedRankJson]


def isolation_json(isolation: Isolation | None) -> IsolationJson | None:
    if isolation is None:
        return None
    return {
        "t_compute_us": isolation.compute.us,
        "t_comm_us": isolation.comm.us,
        "t_full_us": isolation.fused.us,
        "r_value": isolation.r_value,
        "mask_ratio": isolation.hidden,
        "rank_imbalance": isolation.rank_imbalance,
        "most_speedup": isolation.most_speedup,
        "mte2_ratio_pure": isolation.compute.mte2_pct,
        "mte2_ratio_full": isolation.fused.mte2_pct,
        "compute_kernel": isolation.compute.kernel,
        "comm_kernel": isolation.comm.kernel,
        "ranks": _ranks(isolation),
    }


def _ranks(isolation: Isolation) -> list[IsolatedRankJson]:
    compute, comm, fused = isolation.compute.ranks_us, isolation.comm.ranks_us, isolation.fused.ranks_us
    return [
        {
            "rank": rank,
            "compute_us": compute.get(rank),
            "comm_us": comm.get(rank),
            "fused_us": fused.get(rank),
        }
        for rank in sorted({*compute, *comm, *fused})
    ]


def isolation_section(isolation: Isolation | None) -> Section | None:
    if isolation is None:
        return None
    runs = (isolation.compute, isolation.comm, isolation.fused)
    rows: list[list[Words]] = [
        [str(row["rank"]), *(microseconds(run.ranks_us.get(row["rank"]), 4) for run in runs)]
        for row in _ranks(isolation)
    ]
    rows.append([Span(tr("slowest"), bold=True), *(Span(microseconds(run.us, 4), bold=True) for run in runs)])
    summary = tr(
        "Compute takes {ratio} the time of communication. Fusing hides {hidden} of the shorter half, "
        "and hiding all of it would gain {speedup}.",
        ratio=times(isolation.r_value),
        hidden=percent(100 * isolation.hidden),
        speedup=times(isolation.most_speedup),
    )
    timed = tr(
        "Compute alone is {compute}, and communication alone is {comm}.",
        compute=isolation.compute.kernel,
        comm=isolation.comm.kernel,
    )
    header = (tr("Rank"), tr("Compute alone"), tr("Communication alone"), tr("Fused"))
    return Section(
        tr("MC² halves"), [Paragraph(summary), Paragraph(Span(timed, "muted")), Rows(header, rows)]
    )
