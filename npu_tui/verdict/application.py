"""The evidence on a whole run, and the ceilings of the rules for runs."""

from collections.abc import Callable, Mapping
from functools import partial

from npu_tui.analysis.run import RunSplit
from npu_tui.model.units import percent
from npu_tui.verdict.ceilings import Ceiling
from npu_tui.verdict.facts import Facts, given_facts
from npu_tui.verdict.gather import Evidence
from npu_tui.verdict.result import Location


def run_evidence(split: RunSplit, given: Mapping[str, float]) -> Evidence:
    facts = given_facts(given)
    facts.put(
        "launches",
        run_us=split.span_us,
        compute_pct=split.compute_pct,
        exposed_comm_pct=split.communication_pct,
        idle_pct=split.idle_pct,
    )
    return Evidence((facts,))


def _without_share(name: str, evidence: Evidence, facts: Facts) -> Ceiling | None:
    share = facts.values.get(name)
    if share is None or share >= 100:
        return None
    return Ceiling(100 / (100 - share), f"1 / (1 - {percent(share)})")


RUN_CEILINGS: dict[str, Callable[[Evidence, Facts], Ceiling | None]] = {
    "no exposed communication": partial(_without_share, "exposed_comm_pct"),
    "no idle time": partial(_without_share, "idle_pct"),
}
RUN_LOCATIONS: dict[str, Callable[[Evidence, Facts], Location]] = {}
