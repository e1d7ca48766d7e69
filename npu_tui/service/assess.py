"""The verdict on a kernel, and the advice for a finding."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct

from npu_tui.analysis.kernel import KernelStats
from npu_tui.model.capture import Kernel
from npu_tui.model.errors import UsageError
from npu_tui.model.progress import CancelToken, Monitor, Progress
from npu_tui.model.trace import Trace
from npu_tui.service.dependencies import Speedup, critical_path, what_if
from npu_tui.service.measure import measure
from npu_tui.verdict.advice import advice_card
from npu_tui.verdict.engine import judge
from npu_tui.verdict.gather import kernel_evidence
from npu_tui.verdict.packs import built_in_rules, read_rules, suggestion
from npu_tui.verdict.result import Finding, Verdict
from npu_tui.verdict.rules import Rules
from npu_tui.verdict.vocabulary import AFTERWARDS, ALIASES, FACTS, canonical

__all__ = ["Assessment", "Rules", "advice", "assess", "load_rules"]

_LARGEST_FACT = 1e15
_REPLAYED_EVENTS = 200_000
"""A larger trace of pipes gets its ceilings without a replay, so that it still opens at once."""
_FREE = 1e6
"""A what-if factor that makes work take no time to speak of."""


class Assessment(Struct, frozen=True, eq=False):
    stats: KernelStats
    verdict: Verdict


def load_rules(paths: Sequence[str | Path] = ()) -> Rules:
    """The built-in rules and those of the packs at `paths`. A pack's rule replaces one with its id."""
    return read_rules(paths)


def assess(
    kernel: Kernel,
    *,
    facts: Mapping[str, float] | None = None,
    rules: Rules | None = None,
    step_us: float | None = None,
    progress: Progress | None = None,
    cancel: CancelToken | None = None,
) -> Assessment:
    """Measures and judges a kernel. `facts` add to those of the capture or override them.

    `step_us` is the time of the model's run that holds all of the kernel's launches. With it, severity
    follows what the whole run can gain.
    """
    rules = rules or built_in_rules()
    given = checked_facts(facts or {}, rules)
    stats = measure(kernel, progress=progress, cancel=cancel)
    columns = {name: column for name, column in rules.declared.items() if column}
    trace, monitor = kernel.trace, Monitor(progress, cancel)
    chain_pct, replay = None, None
    if trace is not None and trace.dependencies:
        if not trace.has_pipes:
            path = critical_path(trace, progress=progress, cancel=cancel)
            chain_pct = path.explained_pct if path and path.span else None
        elif len(trace.events) <= _REPLAYED_EVENTS:
            replay = partial(_speedup_without, trace, monitor)
    evidence = kernel_evidence(stats, given, columns, chain_pct=chain_pct, replay=replay)
    return Assessment(stats, judge(rules, evidence, kernel.chip))


def advice(kernel: Kernel | None, finding: Finding) -> str:
    """The finding's advice card as Markdown. Without a kernel it lacks the levers of an operator family."""
    return advice_card(kernel, finding)


def _speedup_without(trace: Trace, monitor: Monitor, pipe: str) -> float | None:
    if not any(lane.name == pipe and len(lane.busy) for _, lane in trace.lanes()):
        return None
    return what_if(trace, [Speedup(pipe, _FREE)], progress=monitor.progress, cancel=monitor.cancel).speedup


def checked_facts(facts: Mapping[str, float], rules: Rules) -> dict[str, float]:
    for name, value in facts.items():
        if name in AFTERWARDS or not (canonical(name) in FACTS or name in rules.declared):
            known = {*FACTS, *ALIASES, *rules.declared} - {*AFTERWARDS}
            raise UsageError(f"unknown fact {name!r}{suggestion(name, sorted(known))}")
        if not math.isfinite(value) or abs(value) > _LARGEST_FACT:
            raise UsageError(f"the fact {name} must be a finite number below 1e15, not {value}")
        if value < 0 and name not in rules.declared:
            raise UsageError(f"the fact {name} cannot be negative")
    return {canonical(name): float(value) for name, value in facts.items()}
