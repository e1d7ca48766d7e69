"""Which saved runs, or which sweep, `results` ranks when it is given none."""

from collections.abc import Sequence

from npu_tui.model.project import project_of
from npu_tui.service.compare.opening import Openable
from npu_tui.service.runs.names import is_path
from npu_tui.service.runs.projects import project_of_run, project_runs
from npu_tui.service.runs.saved_runs import SavedRun, list_runs
from npu_tui.workspace.sweeps import SweepRecord, find_sweep, list_sweeps


def related_runs(run: SavedRun | None = None) -> list[SavedRun]:
    """Oldest first: the sweep or the application of `run`, or of the newest run; or all imported runs."""
    runs = _runs_at_home(project_of_run(run) if run else None)
    run = run or next(iter(runs), None)

    def is_related(other: SavedRun) -> bool:
        assert run is not None
        if run.sweep or other.sweep:
            return run.sweep == other.sweep
        if run.recipe and other.recipe and run.recipe.command == other.recipe.command:
            return True
        return other.summary.kernel == run.summary.kernel or not (run.recipe or other.recipe)

    halves = set()
    for isolation in filter(None, (each.isolation for each in runs)):
        halves |= {isolation.compute_only, isolation.comm_only}
    return [other for other in reversed(runs) if is_related(other) and other.id not in halves]


def sweep_among(sources: Sequence[Openable]) -> SweepRecord | None:
    """The sweep that is the only source. Without sources: the newest, unless another run has followed it."""
    if sources:
        first = sources[0]
        if len(sources) == 1 and isinstance(first, str) and not is_path(first):
            return find_sweep(first)
        return None
    sweeps = list_sweeps()
    if project_runs():
        sweeps = [each for each in sweeps if project_of(each.order.recipe.folder) == project_of()]
    run, sweep = next(iter(_runs_at_home(None)), None), next(iter(sweeps), None)
    if sweep and (run is None or run.saved < sweep.started):
        return sweep
    return find_sweep(run.sweep) if run and run.sweep else None


def _runs_at_home(project: str | None) -> Sequence[SavedRun]:
    """Newest first: those of this project, or of the current one; or all, if it has none."""
    return project_runs(project) or list_runs().runs
