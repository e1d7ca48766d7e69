"""Which earlier runs of its project a collected run is compared with. It reads records, and no data."""

from npu_tui.collect.profilers import PROFILERS, empties_l2
from npu_tui.collect.recipes import MC2_MODE
from npu_tui.model.recipe import Recipe
from npu_tui.service.runs import projects
from npu_tui.workspace.record import SavedRun
from npu_tui.workspace.sweeps import SweepRecord, find_sweep


def run_to_compare(run: SavedRun) -> SavedRun | None:
    """The baseline, or else the previous run of this application or kernel, one that did not fail first.

    Of a sweep, only the trials of the code that the user had count.
    """
    folder = run.recipe.folder if run.recipe else None
    baseline = projects.baseline(folder)
    if baseline and baseline.id != run.id:
        return baseline

    def likeness(other: SavedRun) -> tuple[bool, ...]:
        """Runs by another kind of profiler, or of other cases, seldom compare, so they come last."""
        return (
            _has_cases(other) == _has_cases(run),
            other.recipe is None or _scope(other) == _scope(run),
            other.recipe is None or _empties_l2(other) == _empties_l2(run),
            other.summary.kernel == run.summary.kernel,
            other.sweep is None or _is_started_alike(other, run, sweeps[other.sweep]),
            _application(other) == _application(run),
            other.failure is None,
        )

    related = []
    for other in projects.project_runs(folder):
        is_related = other.summary.kernel == run.summary.kernel or _application(other) == _application(run)
        if is_related and other.id != run.id and other.saved <= run.saved and _half(other) == _half(run):
            related.append(other)
    sweeps = {name: find_sweep(name) for name in {other.sweep for other in related} if name}
    own = [other for other in related if not other.sweep or _is_users_code(other, run, sweeps[other.sweep])]
    return max(own, key=likeness, default=None)


def _is_users_code(trial: SavedRun, run: SavedRun, sweep: SweepRecord | None) -> bool:
    """Its marked lines are as the user's file had them, and its other values are `run`'s or the start's."""
    if sweep is None or not trial.values:
        return False
    source_values = sweep.source_values
    if source_values is None:
        source_values = {name: sweep.start[name] for name, _, _ in sweep.marked_lines}
    if any(trial.values.get(name, "").split() != value.split() for name, value in source_values.items()):
        return False
    return trial.values == sweep.start or _is_started_alike(trial, run, sweep)


def _is_started_alike(trial: SavedRun, run: SavedRun, sweep: SweepRecord | None) -> bool:
    """The values that reach it through its commands are those that `run` has."""
    if sweep and len(sweep.marked_lines) == len(trial.values):
        return True
    return _commands(trial.recipe) == _commands(run.recipe)


def _commands(recipe: Recipe | None) -> object:
    return recipe and (recipe.command, recipe.environment, recipe.build)


def best_before(run: SavedRun) -> SavedRun | None:
    """The fastest earlier run of the same work that can be trusted."""
    if run.recipe is None:
        return None
    earlier = [other for other in projects.project_runs(run.recipe.folder) if other.saved < run.saved]
    rivals = [other for other in earlier if _work(other) == _work(run)]
    # The work may have begun with an imported run, which the first collection was compared with.
    first = rivals[-1] if rivals else run
    rivals += [other for other in earlier if other.saved < first.saved and _is_import_of(other, first)][:1]
    timed = [(time, other) for other in rivals if is_trusted(other) and (time := _time(other, like=run))]
    return min(timed, key=lambda each: each[0])[1] if timed else None


def _is_import_of(other: SavedRun, run: SavedRun) -> bool:
    alike = ("kernel", "kernels", "producer", "synthetic")
    return other.recipe is None and all(
        getattr(other.summary, name) == getattr(run.summary, name) for name in alike
    )


def is_trusted(run: SavedRun) -> bool:
    """It ran to its end, and nothing says that its output is wrong."""
    is_wrong = any(key.endswith("precision") and value == "fail" for key, value in run.conditions.items())
    return not (run.failure or is_wrong or any(warning.code == "stopped" for warning in run.warnings))


def _work(run: SavedRun) -> tuple[object, ...]:
    """What must be equal for two times to be of the same work. A kernel's name may change with its tiling."""
    recipe, summary = run.recipe, run.summary
    if recipe is None:
        return ()
    measured = (recipe.kernel, recipe.cases, recipe.options, run.conditions.get("shape"), _half(run))
    return (
        _application(run),
        _scope(run),
        _empties_l2(run),
        *measured,
        summary.chip,
        summary.synthetic,
        summary.span_cycles is None,
    )


def _time(run: SavedRun, *, like: SavedRun) -> float | None:
    """A kernel's profiler may be told to take any number of launches, so their sum says nothing."""
    summary = run.summary
    is_sum = _scope(like) == "application" or _has_cases(like)
    return summary.total_us if is_sum else summary.duration_us or summary.span_cycles


def _application(run: SavedRun) -> tuple[object, ...] | None:
    return (run.recipe.command, run.recipe.folder) if run.recipe else None


def _scope(run: SavedRun) -> str | None:
    profiler = PROFILERS.get(run.recipe.tool or "") if run.recipe else None
    return profiler.scope if profiler else None


def _empties_l2(run: SavedRun) -> bool | None:
    return empties_l2(run.recipe) if run.recipe else None


def _has_cases(run: SavedRun) -> bool:
    return bool(run.recipe and run.recipe.cases)


def _half(run: SavedRun) -> str | None:
    """Of an MC² kernel."""
    return run.recipe.environment.get(MC2_MODE) if run.recipe else None
