"""Which saved runs, or which sweep, `results` ranks when it is given none."""

import os
from collections.abc import Sequence

from npu_tui.service.compare.opening import Openable
from npu_tui.service.runs.saved_runs import SavedRun, list_runs
from npu_tui.workspace.sweeps import SweepRecord, find_sweep, list_sweeps


def related_runs(run: SavedRun | None = None) -> list[SavedRun]:
    """Oldest first: the sweep or the application of `run`, or of the newest run; or all imported runs."""
    runs = list_runs().runs
    run = run or next(iter(runs), None)

    def is_related(other: SavedRun) -> bool:
        assert run is not None
        if run.sweep or other.sweep:
            return run.sweep == other.sweep
        if run.recipe and other.recipe and run.recipe.command == other.recipe.command:
            return True
        return other.summary.kernel == run.summary.kernel or not (run.recipe or other.recipe)

    halves = {
        half
        for each in runs
        if each.isolation
        for half in (each.isolation.compute_only, each.isolation.comm_only)
    }
    return [other for other in reversed(runs) if is_related(other) and other.id not in halves]


def sweep_among(sources: Sequence[Openable]) -> SweepRecord | None:
    """The sweep that is the only source. Without sources: the newest, unless another run has followed it."""
    if sources:
        first = sources[0]
        return (
            find_sweep(first)
            if len(sources) == 1 and isinstance(first, str) and not os.path.lexists(first)
            else None
        )
    run, sweep = next(iter(list_runs().runs), None), next(iter(list_sweeps()), None)
    if sweep and (run is None or run.saved < sweep.started):
        return sweep
    return find_sweep(run.sweep) if run and run.sweep else None
