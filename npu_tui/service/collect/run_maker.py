"""Measures what has been built, and saves it as a run."""

import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime, timezone
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from npu_tui import __version__
from npu_tui.collect.case_files import read_cases
from npu_tui.collect.cases import Ledger, batch_key, profile_cases
from npu_tui.collect.folder import scratch_folder
from npu_tui.collect.plan import make_plan
from npu_tui.collect.process import Stop
from npu_tui.collect.profiled import ProfiledData
from npu_tui.collect.recipes import isolated_halves
from npu_tui.collect.session import CollectSession
from npu_tui.model.errors import CollectionError, InputError, NpuTuiError
from npu_tui.model.language import tr
from npu_tui.model.recipe import CollectFailure, Recipe
from npu_tui.model.warnings import CaptureWarning
from npu_tui.service.collect.measured_code import MeasuredCode
from npu_tui.service.compare.lineage import run_to_compare
from npu_tui.service.runs import saved_runs
from npu_tui.workspace import collection_folders
from npu_tui.workspace.disk import failures_reported
from npu_tui.workspace.record import LABEL_CHARACTERS, IsolationRuns, SavedRun

_PRECISION = {True: "pass", False: "fail", None: ""}


class Collected(Struct, frozen=True):
    run: SavedRun
    warnings: tuple[CaptureWarning, ...]
    """The collection's own. They are also saved with the run."""
    log: Path
    against: SavedRun | None
    """What to compare it with: the baseline, or else the previous run of this application or kernel."""
    stopped: Stop | None = None
    failed_cases: tuple[str, ...] = ()

    @property
    def failure(self) -> CollectFailure | None:
        """Its check or its application failed, or it met its time limit."""
        return self.run.failure


@contextmanager
def own_folder(given: Path | None, name: str | None = None) -> Iterator[Path]:
    """One that is not given is made among the unsaved collections, and stays there after a failure."""
    if given is not None:
        with failures_reported():
            given.mkdir(mode=0o700, parents=True, exist_ok=True)
        yield given
        return
    folder = collection_folders.make_folder(name)
    with ExitStack() as stack:
        if collection_folders.claim(folder, stack) is None:
            raise CollectionError(tr("Another npu-tui is collecting these cases."))
        try:
            yield folder
        except NpuTuiError as error:
            with suppress(InputError):
                collection_folders.write_part(
                    folder, collection_folders.CollectionEnd(error.exit_code, str(error))
                )
            raise
        collection_folders.remove_folder(folder)


class RunMaker(Struct):
    """Makes the runs of one build."""

    session: CollectSession
    folder: Path
    code: MeasuredCode
    restart: bool
    sweep: str | None
    values: dict[str, str]

    def make_halves(self, recipe: Recipe, label: str | None) -> IsolationRuns | None:
        halves, ids = isolated_halves(recipe), {}
        for index, (name, half) in enumerate(halves.items()):
            suffix = "-" + name.replace("_", "-")
            with self.session.part(suffix[1:], index, len(halves) + 1):
                own_label = label and saved_runs.free_label(label[: LABEL_CHARACTERS - len(suffix)] + suffix)
                ids[name] = self.make(half, own_label).run.id
            self.session.monitor.check()
            self.session.start_clock(recipe.time_limit_s)
        return IsolationRuns(**ids) if ids else None

    def make(self, recipe: Recipe, label: str | None, isolation: IsolationRuns | None = None) -> Collected:
        origin = saved_runs.RunOrigin(tensors=recipe.tensors, op=recipe.op, isolation=isolation)
        if recipe.cases:
            return self._make_batch(recipe, label, origin)
        with scratch_folder(self.folder) as scratch:
            profiled = self.session.measure(recipe, scratch)
            return self._save(
                profiled, recipe, label, origin, {"precision": _PRECISION[profiled.check_passed]}
            )

    def _make_batch(self, recipe: Recipe, label: str | None, origin: saved_runs.RunOrigin) -> Collected:
        """One run with a sub-folder per case. A case that fails becomes a warning."""
        cases = read_cases(recipe)
        # Two settings of a sweep may differ only in a source file.
        with own_folder(None, f"cases-{batch_key(recipe, self.values)}") as folder:
            batch = profile_cases(self.session, cases, Ledger(folder), restart=self.restart)
            conditions: dict[str, str] = {}
            tensors: dict[str, str] = {}
            for case in (case for case in cases if case.id in batch.finished):
                stated = {name: case.values.get(name, "") for name in ("dtype", "format")}
                stated["shape"] = case.shape
                stated["precision"] = _PRECISION[batch.finished[case.id].check_passed]
                conditions |= {f"{case.id}/{name}": value for name, value in stated.items()}
                if case.recipe.tensors:
                    tensors[case.id] = case.recipe.tensors
            origin = replace(origin, tensors=None, case_tensors=tensors)
            return replace(
                self._save(batch.profiled, recipe, label, origin, conditions),
                failed_cases=tuple(batch.failed),
            )

    def _save(
        self,
        profiled: ProfiledData,
        recipe: Recipe,
        label: str | None,
        origin: saved_runs.RunOrigin,
        conditions: dict[str, str],
    ) -> Collected:
        host = self.session.host
        plan, began = make_plan(recipe, host), datetime.now(timezone.utc)
        installed = host.tools.get(plan.tool)
        self.session.stage(tr("Saving"))
        provenance = {
            "profiler": plan.tool,
            "profiler_version": installed.version if installed else None,
            "cann_version": host.cann_version,
            "host": socket.gethostname(),
            "commands": "\n".join(plan.commands),
            "npu_tui_version": __version__,
        }
        # Most profilers' files name no SoC, and without one there are no peaks or core counts to judge by.
        measured_with = {
            "soc": plan.soc or "",
            "warmup": "" if recipe.warm_up is None else str(recipe.warm_up),
        }
        origin = replace(
            origin,
            check_passed=profiled.check_passed,
            failure=profiled.failure,
            repeats=profiled.repeats,
            sweep=self.sweep,
            values=self.values,
            edit=self.code.edit,
        )
        # No cancel token: after a stop it is set, and the partial data is worth saving.
        run = saved_runs.import_run(
            profiled.capture,
            # Another run may have taken the label while this one was collected.
            label=label,
            number_label=True,
            recipe=recipe,
            provenance={name: value for name, value in provenance.items() if value},
            warnings=profiled.warnings,
            conditions=measured_with | conditions,
            log=self.session.log.path,
            origin=origin,
            beside=partial(self.code.files_to_keep, recipe),
        )
        warnings = profiled.warnings
        if run.saved < began:
            message = tr(
                "The data is identical to that of run {name}, so no new run was added.", name=run.name
            )
            warnings += (CaptureWarning("same_data", message),)
        log = saved_runs.run_log(run) or self.session.log.path
        against = None if self.sweep else run_to_compare(run)
        return Collected(run, warnings, log, against, profiled.stopped)
