"""The drift that a sweep measured, for the runs that follow it. It reads records, and no data."""

from collections.abc import Hashable
from datetime import timedelta
from functools import cached_property

from npu_tui.analysis.compare.drift import measured_drift
from npu_tui.analysis.compare.measured import KnownDrift
from npu_tui.analysis.compare.pairing import grouped
from npu_tui.analysis.compare.samples import disturbed_repeats
from npu_tui.model.sweep import setting_name
from npu_tui.service.runs.saved_runs import SavedRun, list_runs

_HOLDS_FOR = timedelta(days=1)
"""A host's drift depends on what else runs on it."""


class SweptDrifts:
    """It lists the saved runs once, however many runs ask."""

    @cached_property
    def _trials(self) -> dict[Hashable, list[SavedRun]]:
        """Newest first."""
        timed = [run for run in list_runs().runs if run.sweep and run.summary.duration_us and not run.failure]
        return grouped(timed, _way_of_measuring)

    def for_run(self, run: SavedRun) -> KnownDrift | None:
        """Of the last sweep before it that timed its kernel in the same way."""
        recipe, kernel = run.recipe, run.summary.kernel
        if recipe is None or recipe.cases or kernel is None or run.sweep:
            return None
        trials = [
            trial
            for trial in self._trials[_way_of_measuring(run)]
            if timedelta() < run.saved - trial.saved < _HOLDS_FOR
        ]
        last = [trial for trial in trials if trial.sweep == trials[0].sweep and trial.values]
        settings = []
        for repeats in grouped(last, lambda trial: setting_name(trial.values)).values():
            times_us = [trial.summary.duration_us or 0 for trial in repeats]
            disturbed = disturbed_repeats(times_us, recipe.launches or 1)
            usual = [each for each in times_us if each not in disturbed]
            if len(usual) > 1:
                settings.append(usual)
        fraction = measured_drift(settings)
        if fraction is None:
            return None
        return KnownDrift(kernel, min(map(min, settings)), fraction)


def _way_of_measuring(run: SavedRun) -> Hashable:
    recipe, summary = run.recipe, run.summary
    if recipe is None:
        return None
    how = recipe.tool, recipe.options, recipe.launches, recipe.warm_up, recipe.repeat, recipe.cases
    return summary.kernel, summary.chip, run.project, how
