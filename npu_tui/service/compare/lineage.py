"""Which earlier runs a collected run is held against. It reads records, and no data."""

from npu_tui.collect.profilers import PROFILERS
from npu_tui.collect.recipes import MC2_MODE
from npu_tui.service.runs import saved_runs
from npu_tui.workspace.record import SavedRun


def run_to_compare(run: SavedRun) -> SavedRun | None:
    """The baseline, or else the previous run of this application or kernel, one that did not fail first."""
    baseline = saved_runs.baseline()
    if baseline and baseline.id != run.id:
        return baseline

    def likeness(other: SavedRun) -> tuple[bool, ...]:
        """Runs by another kind of profiler, or of other cases, seldom compare, so they come last."""
        return (
            _has_cases(other) == _has_cases(run),
            other.recipe is None or _scope(other) == _scope(run),
            other.summary.kernel == run.summary.kernel,
            _application(other) == _application(run),
            other.failure is None,
        )

    others = [
        other for other in saved_runs.list_runs().runs if other.id != run.id and _half(other) == _half(run)
    ]
    related = [
        other
        for other in others
        if other.summary.kernel == run.summary.kernel or _application(other) == _application(run)
    ]
    return max(related, key=likeness, default=None)


def best_before(run: SavedRun) -> SavedRun | None:
    """The fastest earlier run of the same work that can be trusted."""
    if run.recipe is None:
        return None
    earlier = [other for other in saved_runs.list_runs().runs if other.saved < run.saved]
    rivals = [other for other in earlier if _work(other) == _work(run)]
    # The work may have begun with an imported run, which the first collection was held against.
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


def _has_cases(run: SavedRun) -> bool:
    return bool(run.recipe and run.recipe.cases)


def _half(run: SavedRun) -> str | None:
    """Of an MC² kernel."""
    return run.recipe.environment.get(MC2_MODE) if run.recipe else None
