"""What-if: a prediction where the graph can be trusted, bounds where there is none, and else a refusal."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from npu_tui.analysis.dependencies.bounds import span_bounds
from npu_tui.analysis.dependencies.changes import Speedup, time_scales
from npu_tui.analysis.dependencies.graph import Graph
from npu_tui.analysis.dependencies.nodes import build_nodes
from npu_tui.analysis.dependencies.replay import Replay, Replayed
from npu_tui.model.language import marked, tr, trn
from npu_tui.model.progress import Monitor
from npu_tui.model.trace import Trace

LARGEST_REPLAY_ERROR_PCT = 2.0

_IGNORED = marked("It ignores shared bandwidth and caches: all other work takes as long as it did.")
_UNCHECKED = marked("Predictions have been checked against a pipeline model, not against hardware.")
_NO_DEPENDENCIES = marked("The trace does not say who waits for whom, so these are bounds, not a prediction.")


class WhatIf(Struct, frozen=True, kw_only=True):
    """Times are in the trace's ticks."""

    changes: tuple[Speedup, ...]
    kind: Literal["prediction", "bounds", "refused"]
    recorded: int
    predicted: float | None = None
    time_bounds: tuple[float, float] | None = None
    """The least and the most that the time can become."""
    by_pipe: dict[str, int] = {}
    """The work on the predicted critical path, longest first."""
    replay_error_pct: float | None = None
    """How far the replay with nothing changed is from the recorded span."""
    caveats: tuple[str, ...] = ()
    """Sentences. The first of a refusal says why."""

    @property
    def speedup(self) -> float | None:
        return self.recorded / self.predicted if self.predicted else None

    @property
    def speedup_bounds(self) -> tuple[float, float] | None:
        """At least, and at most."""
        if not self.time_bounds or not self.time_bounds[0]:
            return None
        return self.recorded / self.time_bounds[1], self.recorded / self.time_bounds[0]

    @property
    def next_bottleneck(self) -> str | None:
        """The pipe that holds the most of the predicted critical path. It can be the one that was changed."""
        return next(iter(self.by_pipe), None)


def bound(trace: Trace, changes: Sequence[Speedup], monitor: Monitor) -> WhatIf:
    nodes = build_nodes(trace, monitor)
    recorded, shortest, longest = span_bounds(trace, nodes, time_scales(trace, nodes, changes), monitor)
    return WhatIf(
        changes=tuple(changes),
        kind="bounds",
        recorded=recorded,
        time_bounds=(shortest, longest),
        caveats=(tr(_NO_DEPENDENCIES), tr(_IGNORED)),
    )


class Predictor:
    """Keeps what all predictions on one graph share."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._prepared: tuple[Replay, Replayed] | None = None

    def predict(self, changes: Sequence[Speedup], monitor: Monitor) -> WhatIf:
        graph = self._graph
        scale = time_scales(graph.trace, graph.nodes, changes)
        if self._prepared is None:
            replay = Replay(graph, monitor)
            self._prepared = replay, replay.run(None, monitor)
        replay, unchanged = self._prepared
        recorded = graph.end - graph.start
        error_pct = 100 * abs(unchanged.span - recorded) / recorded
        doubts = _doubts(graph, unchanged)
        if error_pct > LARGEST_REPLAY_ERROR_PCT:
            reason = tr(
                "Replayed unchanged, the dependencies miss the recorded span by {error}%, which is "
                "over {limit}%: something that the trace does not record takes time.",
                error=f"{error_pct:.1f}",
                limit=f"{LARGEST_REPLAY_ERROR_PCT:g}",
            )
            return WhatIf(
                changes=tuple(changes),
                kind="refused",
                recorded=recorded,
                replay_error_pct=error_pct,
                caveats=(reason, *doubts),
            )
        changed = replay.run(scale, monitor)
        own = graph.nodes.done[:-1] - graph.nodes.begin
        if (scale != 1).any() and not own[scale != 1].any():
            doubts.append(
                tr(
                    "What was changed always runs beneath other instructions of its pipe, "
                    "which keep their time."
                )
            )
        return WhatIf(
            changes=tuple(changes),
            kind="prediction",
            recorded=recorded,
            predicted=changed.span * recorded / unchanged.span,
            by_pipe=changed.by_pipe,
            replay_error_pct=error_pct,
            caveats=(*doubts, tr(_IGNORED), tr(_UNCHECKED)),
        )


def _doubts(graph: Graph, unchanged: Replayed) -> list[str]:
    waits, links, cycles = graph.matching.unmatched_waits, graph.matching.unmatched_links, unchanged.cycles
    missing = (
        (waits, trn("{count} unmatched wait", "{count} unmatched waits", waits)),
        (links, trn("{count} unmatched link", "{count} unmatched links", links)),
        (cycles, trn("{count} circular wait", "{count} circular waits", cycles)),
    )
    listed = ", ".join(words for count, words in missing if count)
    return [tr("The graph is incomplete: {missing}.", missing=listed)] if listed else []
