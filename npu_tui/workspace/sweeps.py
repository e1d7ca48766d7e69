"""The record of each sweep, from which a stopped one goes on. Its measurements are saved runs."""

import re
import shutil
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from npu_tui.collect.code_state import CodeState
from npu_tui.model.errors import InputError
from npu_tui.model.secrets import Secrets
from npu_tui.model.sweep import Setting, SweepOrder, Trial
from npu_tui.workspace.disk import failures_reported, read_document, workspace_folder, write_document

_RECORD = "sweep.json"
_CODE = "code.json"
_ID = re.compile("sweep-[0-9a-f]{6}")
_KEPT_WITHOUT_RUNS = 10


class SweepRecord(Struct, frozen=True, kw_only=True):
    id: str
    started: Annotated[datetime, Meta(tz=True)]
    order: SweepOrder
    key: str
    """The same for a sweep that is started again, also with more values or a longer time limit."""
    fingerprint: str
    """Of the code that is measured. A sweep does not go on once that has changed."""
    settings: tuple[Setting, ...]
    start: Setting
    cases: tuple[str, ...] = ()
    marked_lines: tuple[tuple[str, str, str], ...] = ()
    """Of each marker: its name, and the text of its line before and after the value."""
    source_values: Setting | None = None
    """What the user's file had on those lines. None in a sweep of 0.2."""
    trials: tuple[Trial, ...] = ()
    finished: bool = False


def sweep_folder(sweep: str) -> Path:
    return workspace_folder() / "sweeps" / sweep


def journals_folder() -> Path:
    """Holds the original of each file that a sweep has edited."""
    return workspace_folder() / "originals"


def write_sweep(record: SweepRecord) -> None:
    with failures_reported():
        workspace_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        sweep_folder(record.id).mkdir(parents=True, exist_ok=True)
        write_document(sweep_folder(record.id) / _RECORD, record)


def write_code_state(sweep: str, state: CodeState) -> None:
    with failures_reported():
        write_document(sweep_folder(sweep) / _CODE, state)


def code_state(sweep: str) -> CodeState | None:
    try:
        return read_document(sweep_folder(sweep) / _CODE, CodeState)
    except InputError:
        return None


def find_sweep(name: str) -> SweepRecord | None:
    if _ID.fullmatch(name):
        with suppress(InputError):
            return _masked(read_document(sweep_folder(name) / _RECORD, SweepRecord))
    return None


def _masked(record: SweepRecord) -> SweepRecord:
    """A failure quotes the log, in which 0.2 masked nothing."""
    mask = Secrets([record.order.recipe]).mask
    trials = []
    for trial in record.trials:
        failure = trial.failure and replace(trial.failure, reason=mask(trial.failure.reason))
        trials.append(replace(trial, failure=failure))
    return replace(record, trials=tuple(trials))


def list_sweeps() -> list[SweepRecord]:
    """Newest first."""
    records = (find_sweep(folder.name) for folder in sweep_folder("").glob("sweep-*"))
    return sorted(filter(None, records), key=lambda record: record.started, reverse=True)


def remove_stale_sweeps(saved_runs: Collection[str]) -> None:
    """The older ones whose runs are all deleted, with the logs of their failed trials."""
    for record in list_sweeps()[_KEPT_WITHOUT_RUNS:]:
        if not any(trial.run in saved_runs for trial in record.trials):
            shutil.rmtree(sweep_folder(record.id), ignore_errors=True)
