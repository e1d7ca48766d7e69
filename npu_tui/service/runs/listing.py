"""The saved runs as people list them: a sweep is one row, however many trials it has."""

from collections.abc import Sequence

from msgspec import Struct

from npu_tui.model.sweep import setting_name
from npu_tui.service.runs.saved_runs import SavedRun, list_runs, require_run
from npu_tui.workspace.sweeps import SweepRecord, find_sweep


class SweepRow(Struct, frozen=True):
    id: str
    runs: list[SavedRun]
    """Newest first."""
    record: SweepRecord | None

    @property
    def name(self) -> str:
        return (self.record and self.record.order.label) or self.id

    @property
    def settings(self) -> int:
        """How many were tried."""
        trials = self.record.trials if self.record else ()
        values = [*(trial.values for trial in trials), *(run.values for run in self.runs)]
        return len({setting_name(setting) for setting in values if setting})


def with_sweeps_folded(runs: Sequence[SavedRun], baseline_id: str | None) -> list[SavedRun | SweepRow]:
    """A sweep stands where its newest trial did. A trial that the user has marked also keeps its own row."""
    rows: list[SavedRun | SweepRow] = []
    sweeps: dict[str, SweepRow] = {}
    for run in runs:
        if run.sweep and run.sweep not in sweeps:
            sweeps[run.sweep] = SweepRow(run.sweep, [], find_sweep(run.sweep))
            rows.append(sweeps[run.sweep])
        if run.sweep:
            sweeps[run.sweep].runs.append(run)
        if not run.sweep or run.starred or run.id == baseline_id:
            rows.append(run)
    return rows


def runs_named(name: str) -> list[SavedRun]:
    """The run with this id or label, or all the runs of the sweep with this id."""
    return [run for run in list_runs().runs if run.sweep == name] or [require_run(name)]
