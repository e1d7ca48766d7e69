"""A sweep's trials as Results, and why its winner wins."""

import re
from contextlib import suppress

from msgspec import Struct

from npu_tui.collect.profilers import PROFILERS
from npu_tui.model.errors import NpuTuiError
from npu_tui.model.language import tr
from npu_tui.model.sweep import REFERENCE, Setting, Trial, setting_name
from npu_tui.model.units import byte_size
from npu_tui.service.compare.comparison import Comparison
from npu_tui.service.compare.results import Known, ResultEntry, Results, ResultStatus, Standing, build_results
from npu_tui.service.compare.two_runs import compare
from npu_tui.service.runs.saved_runs import list_runs
from npu_tui.workspace.record import SavedRun
from npu_tui.workspace.sweeps import SweepRecord

_TRITON_OVERFLOW = re.compile(r"requires ([0-9]{1,18}) bits while ([0-9]{1,18}) bits available")


class SweepOutcome(Struct, frozen=True, eq=False):
    record: SweepRecord
    results: Results
    best: Standing | None
    """The best of the settings. The reference program may be better still."""
    explanation: Comparison | None
    """Of the best setting against the start."""


def trials_by_variant(record: SweepRecord) -> dict[str, list[Trial]]:
    """In the order of the settings, and then the reference. Those not tried yet have none."""
    settings: list[Setting] = [*record.settings, {}] if record.order.reference else [*record.settings]
    trials: dict[str, list[Trial]] = {setting_name(setting): [] for setting in settings}
    for trial in record.trials:
        trials.get(setting_name(trial.values), []).append(trial)
    return trials


def sweep_entries(record: SweepRecord) -> list[ResultEntry]:
    saved = {run.id: run for run in list_runs().runs}
    tried = [trials for trials in trials_by_variant(record).values() if trials]
    kept = [trials for trials in tried if any(each.failure or each.run in saved for each in trials)]
    entries = []
    for case in record.cases or ("",):
        entries += [_entry(trials, case, saved, record) for trials in kept]
    return entries


def _entry(trials: list[Trial], case: str, saved: dict[str, SavedRun], record: SweepRecord) -> ResultEntry:
    """A setting that failed even once is not ranked."""
    values = trials[0].values
    if failure := next((trial.failure for trial in trials if trial.failure), None):
        status: ResultStatus = "build_failed" if failure.kind == "build" else "failed"
        return ResultEntry(setting_name(values), case, values, status=status, reason=in_kib(failure.reason))
    runs = tuple(saved[trial.run] for trial in trials if trial.run in saved)
    return ResultEntry(
        setting_name(values), case, values, runs, kernel=timed_kernel(record) if values else None
    )


def in_kib(reason: str) -> str:
    """Triton counts a buffer's overflow in bits."""
    if match := _TRITON_OVERFLOW.search(reason):
        needed, available = (byte_size(int(bits) / 8) for bits in match.groups())
        return tr(
            "It needs {needed} of a buffer that has {available}. {reason}",
            needed=needed,
            available=available,
            reason=reason,
        )
    return reason


def timed_kernel(record: SweepRecord) -> str | None:
    """A profiler with a kernel filter has recorded nothing else."""
    recipe = record.order.recipe
    filters = recipe.tool in PROFILERS and "kernel" in PROFILERS[recipe.tool].takes
    return None if filters else recipe.kernel


def baseline_variant(record: SweepRecord) -> str:
    return REFERENCE if record.order.reference else setting_name(record.start)


def sweep_results(record: SweepRecord, known: Known | None = None) -> Results:
    entries, against = sweep_entries(record), baseline_variant(record)
    has_runs = any(entry.runs for entry in entries if entry.variant == against)
    return build_results(entries, reference=against if has_runs else None, known=known)


def sweep_outcome(record: SweepRecord) -> SweepOutcome:
    results, start = sweep_results(record), setting_name(record.start)
    best = next((standing for standing in results.standings if standing.values), None)
    if any(row.sample and row.entry.values and row.place is None for row in results.rows):
        best = None  # The settings were not measured alike, for example on other shapes.
    runs = {row.variant: row.entry.runs for row in results.rows if row.status == "ok"}
    explanation = None
    if best and best.variant != start and start in runs:
        with suppress(NpuTuiError):  # The table has a warning for runs that were not measured alike.
            explanation = compare(runs[start], runs[best.variant], kernel=timed_kernel(record))
    return SweepOutcome(record, results, best, explanation)
