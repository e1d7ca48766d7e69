"""The critical path, wait chains, what-if and loops of a trace."""

from collections import deque
from collections.abc import Sequence

from npu_tui.analysis.dependencies import chains, loops
from npu_tui.analysis.dependencies.chains import Step, WaitChain
from npu_tui.analysis.dependencies.changes import Speedup, parse_change
from npu_tui.analysis.dependencies.graph import Graph, build_graph
from npu_tui.analysis.dependencies.loops import Iteration, Loop
from npu_tui.analysis.dependencies.path import CriticalPath, find_path
from npu_tui.analysis.dependencies.prediction import Predictor, WhatIf, bound
from npu_tui.model.errors import UsageError
from npu_tui.model.language import language, tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.text import printable
from npu_tui.model.trace import Core, Trace
from npu_tui.readers.traces.cache import remember

__all__ = [
    "CriticalPath",
    "Iteration",
    "Loop",
    "Speedup",
    "Step",
    "WaitChain",
    "WhatIf",
    "critical_path",
    "explain",
    "explain_bubble",
    "find_loop",
    "parse_change",
    "what_if",
]

_kept: deque[tuple[Graph, Predictor]] = deque(maxlen=2)
"""The graphs of the latest traces. A graph is larger than its trace, so not all are kept."""


def _analysed(trace: Trace, monitor: Monitor) -> tuple[Graph, Predictor] | None:
    kept = next((each for each in tuple(_kept) if each[0].trace is trace), None)
    if kept is None and (graph := build_graph(trace, monitor)):
        _kept.append(kept := (graph, Predictor(graph)))
    return kept


def critical_path(trace: Trace, *, monitor: Monitor = UNWATCHED) -> CriticalPath | None:
    """None if the trace records no dependencies."""

    def compute() -> CriticalPath | None:
        analysed = _analysed(trace, monitor)
        return find_path(analysed[0], monitor) if analysed else None

    return remember(trace, "path", CriticalPath | None, compute) if trace.dependencies else None


def what_if(
    trace: Trace,
    changes: Sequence[Speedup],
    *,
    monitor: Monitor = UNWATCHED,
) -> WhatIf:
    """All the changes at once. Raises UsageError if one matches no work."""

    def compute() -> WhatIf:
        analysed = _analysed(trace, monitor)
        return analysed[1].predict(changes, monitor) if analysed else bound(trace, changes, monitor)

    import hashlib

    key = hashlib.sha256(ascii(tuple(changes)).encode()).hexdigest()[:16]
    return remember(trace, f"what-if-{key}-{language()}", WhatIf, compute)


def explain(trace: Trace, event: int, *, monitor: Monitor = UNWATCHED) -> WaitChain | None:
    """What held an event up. None without dependencies, and for marks and lanes that are no pipe's."""
    analysed = _analysed(trace, monitor)
    return chains.explain_event(analysed[0], event, monitor) if analysed else None


def explain_bubble(
    trace: Trace,
    core_name: str,
    start: int,
    end: int,
    *,
    monitor: Monitor = UNWATCHED,
) -> WaitChain | None:
    """Why a core's main pipe is idle between two times. None without dependencies or a main pipe."""
    monitor, core = monitor, _core(trace, core_name)
    analysed = _analysed(trace, monitor)
    return chains.explain_gap(analysed[0], core, start, end, monitor) if analysed else None


def find_loop(trace: Trace, core_name: str, *, monitor: Monitor = UNWATCHED) -> Loop | None:
    """None if nothing on the core repeats at least three times. Needs no dependencies."""
    return loops.find_loop(trace, _core(trace, core_name), monitor)


def _core(trace: Trace, name: str) -> Core:
    for core in trace.cores:
        if core.name == name:
            return core
    raise UsageError(
        tr(
            "the trace has no core '{core}'; its first is {first}",
            core=printable(name),
            first=trace.cores[0].name,
        )
    )
