"""The verdict on a kernel."""

import math
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.kernel import KernelStats
from npu_tui.analysis.launch_lengths import mixed_lengths
from npu_tui.model.capture import Kernel
from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.trace import Trace
from npu_tui.service.assess.dependencies import Speedup, critical_path, what_if
from npu_tui.service.assess.kernel_source import KernelSource
from npu_tui.service.assess.measure import measure
from npu_tui.verdict.engine import judge
from npu_tui.verdict.facts import Facts
from npu_tui.verdict.gather import Evidence, kernel_evidence
from npu_tui.verdict.languages import checked_language, language_by_name
from npu_tui.verdict.packs import built_in_rules, read_rules, with_suggestion
from npu_tui.verdict.ranking import Hint
from npu_tui.verdict.result import Language, Verdict
from npu_tui.verdict.rules import Rules
from npu_tui.verdict.vocabulary import AFTERWARDS, ALIASES, FACTS, canonical

__all__ = ["Assessment", "Rules", "assess", "load_rules"]

_LARGEST_FACT = 1e15
_REPLAYED_EVENTS = 200_000
"""A larger trace of pipes is judged without a replay or a critical path, so that it still opens at once."""
_FREE = 1e6
"""A what-if factor that makes work take no time to speak of."""


class Assessment(Struct, frozen=True, eq=False):
    stats: KernelStats
    verdict: Verdict
    source: KernelSource | None = None
    facts: tuple[Facts, ...] = ()
    """What the verdict was drawn from, the longest side first."""


def load_rules(paths: Sequence[str | Path] = ()) -> Rules:
    """The built-in rules and those of the packs at `paths`. A pack's rule replaces one with its id."""
    return read_rules(paths)


def assess(
    kernel: Kernel,
    *,
    facts: Mapping[str, float] | None = None,
    rules: Rules | None = None,
    step_us: float | None = None,
    written_in: Language | None = None,
    monitor: Monitor = UNWATCHED,
) -> Assessment:
    """Measures and judges a kernel. `facts` add to those of the capture or override them.

    `step_us` is the time of the model's run that holds all of the kernel's launches. With it, severity
    follows what the whole run can gain.
    """
    rules = rules or built_in_rules()
    given, written_in = checked_facts(facts or {}, rules), checked_language(written_in)
    stats = measure(kernel, monitor=monitor)
    evidence = gather_evidence(stats, given, rules, step_us=step_us, written_in=written_in, monitor=monitor)
    return assess_evidence(stats, evidence, rules)


def gather_evidence(
    stats: KernelStats,
    given: Mapping[str, float],
    rules: Rules,
    *,
    step_us: float | None = None,
    written_in: Language | None = None,
    hints: Sequence[Hint] = (),
    monitor: Monitor = UNWATCHED,
) -> Evidence:
    """`hints` are evidence on levers from outside the capture."""
    kernel = stats.kernel
    columns = {name: column for name, column in rules.declared.items() if column}
    trace, path, replay = kernel.trace, None, None
    if trace and trace.dependencies and (not trace.has_pipes or len(trace.events) <= _REPLAYED_EVENTS):
        path = critical_path(trace, monitor=monitor)
        replay = partial(_speedup_without, trace, monitor)
    language = written_in or language_by_name(kernel)
    return kernel_evidence(
        stats, given, columns, path=path, replay=replay, step_us=step_us, written_in=language, hints=hints
    )


def assess_evidence(
    stats: KernelStats, evidence: Evidence, rules: Rules, *, advised: bool = True
) -> Assessment:
    verdict = judge(rules, evidence, stats.kernel.chip, advised=advised)
    if mixed := mixed_lengths(stats.kernel):
        stats = replace(stats, warnings=(*stats.warnings, mixed))
    return Assessment(stats, verdict, facts=evidence.sides)


def _speedup_without(trace: Trace, monitor: Monitor, pipes: Collection[str]) -> float | None:
    working = {lane.name for _, lane in trace.lanes() if len(lane.busy)}
    changes = [Speedup(pipe, _FREE) for pipe in pipes if pipe in working]
    if not changes:
        return None
    return what_if(trace, changes, monitor=monitor).speedup


def checked_facts(facts: Mapping[str, float], rules: Rules) -> dict[str, float]:
    for name, value in facts.items():
        if name in AFTERWARDS or not (canonical(name) in FACTS or name in rules.declared):
            known = {*FACTS, *ALIASES, *rules.declared} - {*AFTERWARDS}
            raise UsageError(with_suggestion(tr("unknown fact {name}", name=repr(name)), name, sorted(known)))
        if not math.isfinite(value) or abs(value) > _LARGEST_FACT:
            raise UsageError(
                tr("the fact {name} must be a finite number below 1e15, not {value}", name=name, value=value)
            )
        if value < 0 and name not in rules.declared:
            raise UsageError(tr("the fact {name} cannot be negative", name=name))
    return {canonical(name): float(value) for name, value in facts.items()}
