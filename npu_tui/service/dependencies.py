"""The critical path, wait chains, what-if and loops of a trace."""

import hashlib
from collections import deque
from collections.abc import Sequence

from npu_tui.analysis.dependencies.changes import Change, parse_change
from npu_tui.analysis.dependencies.graph import Graph, build_graph
from npu_tui.analysis.dependencies.path import CriticalPath, find_path
from npu_tui.analysis.dependencies.prediction import Predictor, WhatIf, bound
from npu_tui.model.progress import CancelToken, Monitor, Progress
from npu_tui.model.trace import Trace
from npu_tui.readers.cache import remember

__all__ = ["Change", "CriticalPath", "WhatIf", "critical_path", "parse_change", "what_if"]

_kept: deque[tuple[Graph, Predictor]] = deque(maxlen=2)
"""The graphs of the latest traces. A graph is larger than its trace, so not all are kept."""


def _analysed(trace: Trace, monitor: Monitor) -> tuple[Graph, Predictor] | None:
    kept = next((each for each in tuple(_kept) if each[0].trace is trace), None)
    if kept is None and (graph := build_graph(trace, monitor)):
        _kept.append(kept := (graph, Predictor(graph)))
    return kept


def critical_path(
    trace: Trace, *, progress: Progress | None = None, cancel: CancelToken | None = None
) -> CriticalPath | None:
    """None if the trace records no dependencies."""
    monitor = Monitor(progress, cancel)

    def compute() -> CriticalPath | None:
        analysed = _analysed(trace, monitor)
        return find_path(analysed[0], monitor) if analysed else None

    return remember(trace, "path", CriticalPath | None, compute) if trace.dependencies else None


def what_if(
    trace: Trace,
    changes: Sequence[Change],
    *,
    progress: Progress | None = None,
    cancel: CancelToken | None = None,
) -> WhatIf:
    """All the changes at once. Raises UsageError if one matches no work."""
    monitor = Monitor(progress, cancel)

    def compute() -> WhatIf:
        analysed = _analysed(trace, monitor)
        return analysed[1].predict(changes, monitor) if analysed else bound(trace, changes, monitor)

    key = hashlib.sha256(ascii(tuple(changes)).encode()).hexdigest()[:16]
    return remember(trace, f"what-if-{key}", WhatIf, compute)
