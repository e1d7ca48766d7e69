"""Where the evidence for a finding can be seen."""

from collections.abc import Callable
from functools import partial

from npu_tui.analysis.bubbles import CoreStats, inner_first
from npu_tui.analysis.memory import EDGE_PIPES
from npu_tui.model.pipes import PIPES
from npu_tui.verdict.facts import Facts
from npu_tui.verdict.gather import Evidence
from npu_tui.verdict.result import Location


def _traced_core(evidence: Evidence, facts: Facts) -> CoreStats | None:
    stats = evidence.stats
    if stats is None or (stats.trace_mismatch and facts.load and facts.load.source != "trace"):
        return None
    cores = (core for core in stats.working_cores if (core.side or "vector") == facts.side)
    return max(cores, key=lambda core: core.span, default=None)


def _cores(evidence: Evidence, facts: Facts, pipe: str | None = None) -> Location:
    if facts.load is None or facts.load.rows_are == "launches":
        return Location("launches", facts.side, pipe=pipe)
    return Location("cores", facts.side, pipe=pipe)


def _slowest_core(evidence: Evidence, facts: Facts) -> Location:
    return Location("cores", facts.side, facts.words.get("slowest"))


def _worst_bubble(evidence: Evidence, facts: Facts) -> Location:
    core = _traced_core(evidence, facts)
    if core is None or not core.largest:
        return _cores(evidence, facts)
    bubble = inner_first(core.largest)[0]
    return Location("timeline", facts.side, core.name, core.main_pipe, (bubble.start, bubble.end))


def _pipe(pipe: str, evidence: Evidence, facts: Facts) -> Location:
    edges = evidence.memory.edges if evidence.memory else ()
    moving = [
        use for use in edges if use.side == facts.side and use.bytes and EDGE_PIPES.get(use.edge) == pipe
    ]
    if moving:
        return Location("memory", facts.side, pipe=pipe, edge=max(moving, key=lambda use: use.bytes).edge)
    if core := _traced_core(evidence, facts):
        return Location("timeline", facts.side, core.name, pipe, (core.start, core.end))
    return _cores(evidence, facts, pipe)


KERNEL_LOCATIONS: dict[str, Callable[[Evidence, Facts], Location]] = {
    **{pipe: partial(_pipe, pipe) for pipe in PIPES},
    "worst bubble": _worst_bubble,
    "slowest core": _slowest_core,
    "cores": _cores,
    "launches": lambda evidence, facts: Location("launches"),
    "timeline": lambda evidence, facts: Location("timeline"),
    "source": lambda evidence, facts: Location("source"),
    "L2": lambda evidence, facts: Location("memory", edge="GM>L2"),
}
