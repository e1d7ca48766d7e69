"""The ceilings of the rules for whole runs, and where their evidence can be seen."""

from collections.abc import Callable
from functools import partial

from npu_tui.model.language import tr
from npu_tui.model.units import microseconds, percent, times
from npu_tui.verdict.ceilings import Ceiling
from npu_tui.verdict.facts import GIVEN, Facts
from npu_tui.verdict.gather import Evidence
from npu_tui.verdict.result import Location


def _without(share_pct: float | None) -> Ceiling | None:
    if share_pct is None or share_pct >= 100:
        return None
    return Ceiling(100 / (100 - share_pct), f"1 / (1 - {percent(share_pct)})")


def _without_share(name: str, evidence: Evidence, facts: Facts) -> Ceiling | None:
    return _without(facts.values.get(name))


def _without_time(name: str, evidence: Evidence, facts: Facts, whole: str = "run_us") -> Ceiling | None:
    run_us, part_us = facts.values.get(whole), facts.values.get(name)
    if run_us is None or part_us is None or part_us >= run_us:
        return None
    run = microseconds(run_us)
    return Ceiling(run_us / (run_us - part_us), f"{run} / ({run} - {microseconds(part_us)})")


def _hidden_transfer(evidence: Evidence, facts: Facts) -> Ceiling | None:
    """Known waiting stays, and so does transfer with no compute left to hide it. The unknown may all go."""
    known = facts.values
    unsplit_pct = (
        known.get("exposed_comm_pct", 0) - known.get("peer_wait_pct", 0) - known.get("transfer_pct", 0)
    )
    return _without(max(unsplit_pct, 0) + known.get("hideable_comm_pct", 0))


def _no_peer_wait(evidence: Evidence, facts: Facts) -> Ceiling | None:
    """A slow rank's extra work has to be done somewhere, so the job gains only the ranks' mean waiting."""
    known = facts.values
    job = _without_time("mean_wait_us", evidence, facts, whole="job_us")
    if job and known.get("slow_ranks") and known.get("mean_wait_pct", 0) < known.get("peer_wait_pct", 0):
        return Ceiling(job.speedup, tr("{formula}, the ranks' mean waiting", formula=job.formula))
    return _without(known.get("peer_wait_pct"))


def _even_ranks(evidence: Evidence, facts: Facts) -> Ceiling | None:
    known = facts.values
    if not (ratio := known.get("rank_imbalance")):
        return None
    if facts.sources["rank_imbalance"] == GIVEN or "job_us" not in known:
        return Ceiling(max(ratio, 1.0), tr("slowest rank / mean rank = {ratio}", ratio=times(ratio)))
    run_us, beyond_us = known["job_us"], known["most_compute_us"] - known["mean_compute_us"]
    formula = tr(
        "{run} / ({run} - {beyond} of compute above the mean)",
        run=microseconds(run_us),
        beyond=microseconds(beyond_us),
    )
    return Ceiling(run_us / (run_us - beyond_us), formula) if run_us > beyond_us else None


def _narrower_weights(evidence: Evidence, facts: Facts) -> Ceiling | None:
    if (ceiling := _without_time("weights_saves_us", evidence, facts)) is None:
        return None
    return Ceiling(
        ceiling.speedup, tr("{formula}, with half the bytes read at the same rate", formula=ceiling.formula)
    )


RUN_CEILINGS: dict[str, Callable[[Evidence, Facts], Ceiling | None]] = {
    "no exposed communication": partial(_without_share, "exposed_comm_pct"),
    "hidden transfer": _hidden_transfer,
    "no peer wait": _no_peer_wait,
    "no idle time": partial(_without_share, "idle_pct"),
    "even ranks": _even_ranks,
    "no AI CPU": partial(_without_time, "ai_cpu_us"),
    "no conversions": partial(_without_time, "conversion_us"),
    "fused runs": partial(_without_time, "fusable_us"),
    "fused chain": partial(_without_time, "chain_saves_us"),
    "narrower weights": _narrower_weights,
    "better rows": partial(_without_share, "slow_rows_pct"),
    "no stalled launches": partial(_without_share, "run_stalled_pct"),
}


def _topic(topic: str, evidence: Evidence, facts: Facts) -> Location:
    return Location("model", topic=topic)


def _peers(evidence: Evidence, facts: Facts) -> Location:
    return Location("model", topic="ranks" if "slow_ranks" in facts.values else "communication")


RUN_LOCATIONS: dict[str, Callable[[Evidence, Facts], Location]] = {
    "communication": partial(_topic, "communication"),
    "idle": partial(_topic, "idle"),
    "ranks": partial(_topic, "ranks"),
    "avoidable work": partial(_topic, "avoidable"),
    "peers": _peers,
}
