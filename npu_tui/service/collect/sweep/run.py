"""Carries a sweep out: screens every setting, then measures the leaders and the start again."""

import os
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from msgspec.structs import replace

from npu_tui.collect.code_files import is_kernel, read_code
from npu_tui.collect.code_state import CodeWatch, read_code_state
from npu_tui.collect.host import Host
from npu_tui.collect.sweep.markers import with_values
from npu_tui.collect.sweep.source_file import edited_in_place, read_source
from npu_tui.model.errors import Cancelled, CollectionError, InputError, UsageError
from npu_tui.model.language import tr, trn
from npu_tui.model.recipe import CollectFailure, Recipe
from npu_tui.model.sweep import Setting, SweepOrder, Trial, setting_name
from npu_tui.model.text import first_few, printable
from npu_tui.model.units import duration
from npu_tui.service.collect.background import Background, follow_collection, start_in_background
from npu_tui.service.collect.kernel_choice import KernelUnclear, with_kernel_of
from npu_tui.service.collect.measured_code import hold_code
from npu_tui.service.collect.planning import settle
from npu_tui.service.collect.run import CollectionFailed, collect
from npu_tui.service.collect.sweep.confirming import LEADERS, unconfirmed
from npu_tui.service.collect.sweep.outcome import sweep_results, trials_by_variant
from npu_tui.service.collect.sweep.plan import SweepPlan, anchored_order, record_for, stopped_sweep
from npu_tui.service.compare.results import Known
from npu_tui.service.runs import saved_runs
from npu_tui.workspace import collection_folders, sweeps
from npu_tui.workspace.collection_folders import CollectionFolder
from npu_tui.workspace.record import LABEL_CHARACTERS
from npu_tui.workspace.sweeps import SweepRecord

KIND = "sweep"
_NUMBER_CHARACTERS = 12
_ATTEMPTS = 3


def sweep_of(collection: CollectionFolder) -> SweepRecord | None:
    """As far as it has come. None for a collection that is no sweep."""
    is_sweep = collection.record is not None and collection.record.kind == KIND
    return sweeps.find_sweep(collection.title) if is_sweep else None


def running_sweep(order: SweepOrder) -> CollectionFolder | None:
    """The one that runs this order, as after a dropped connection. It waits for one that is stopping."""
    stopped = stopped_sweep(anchored_order(order))
    collections = collection_folders.read_folders() if stopped else ()
    collection = next(
        (
            collection
            for collection in collections
            if stopped and collection.title == stopped.id and collection.state == "running"
        ),
        None,
    )
    if collection and collection.is_stopping:
        follow_collection(collection)
        return None
    return collection


def start_sweep(plan: SweepPlan, *, restart: bool = False) -> tuple[CollectionFolder, str | None]:
    """Returns at once: its collection, and what became of a stopped sweep of the same order."""
    settled, host = settle(plan.recipe_for(plan.start))
    plan = replace(plan, order=replace(plan.order, recipe=replace(plan.order.recipe, tool=settled.tool)))
    stopped = None if restart else stopped_sweep(plan.order)
    record = record_for(plan, stopped)
    sweeps.remove_stale_sweeps({run.id for run in saved_runs.list_runs().runs})
    sweeps.write_sweep(record)
    collection = start_in_background(_work, (plan, record, host), kind=KIND, title=record.id)
    if stopped and stopped.id != record.id:
        return collection, tr(
            "The code has changed since this sweep was stopped, so it starts from the beginning."
        )
    if record.trials:
        return collection, trn(
            "Continuing after {count} trial.", "Continuing after {count} trials.", len(record.trials)
        )
    return collection, None


def _work(order: tuple[SweepPlan, SweepRecord, Host], background: Background) -> None:
    plan, record, host = order
    source = plan.order.source

    def stage(text: str) -> None:
        background.log(f"== {text}")
        background.progress(text, 0)

    folders = [plan.order.recipe.folder or ""]
    if source:
        folders.append(os.path.dirname(source))
    with ExitStack() as stack:
        held = stack.enter_context(hold_code(folders, stage, background.monitor, alone=True))
        write = None
        if source:
            write = stack.enter_context(edited_in_place(Path(source), sweeps.journals_folder(), held))
            if read_source(Path(source)) != plan.source:
                raise _edited([source])
        _Sweeper(plan, record, host, background, write).run()
    background.progress(tr("Finished. `npu-tui results {sweep}` shows it.", sweep=record.id))


def _edited(paths: Sequence[str]) -> CollectionError:
    return CollectionError(
        tr(
            "{files} changed during the sweep, so it is stopped: later trials would measure other code",
            files=printable(first_few(paths)),
        )
    )


class _Sweeper:
    def __init__(
        self,
        plan: SweepPlan,
        record: SweepRecord,
        host: Host,
        background: Background,
        write_source: Callable[[bytes], None] | None,
    ) -> None:
        self.plan, self.record, self.host = plan, record, host
        self.background, self.write_source = background, write_source
        self.built: object = None
        """The key of what the last build made."""
        self.measured: dict[bool, Recipe | None] = {}
        """The first recipe that worked: of a setting (True), and of the reference. It names the kernel."""
        self.failed_builds: dict[object, CollectFailure] = {}
        self.known: Known = {}
        self.earlier_trials = len(record.trials)
        self.began, self.made = time.monotonic(), 0
        recipe = plan.recipe_for(plan.start)
        earlier = sweeps.code_state(record.id) if record.trials else None
        if earlier and (edited := earlier.edited()):  # While it waited for the project.
            raise _edited(edited)
        self.code = CodeWatch(earlier or read_code_state(recipe, plan.order.source), recipe, plan.source)

    def run(self) -> None:
        sweeps.write_code_state(self.record.id, self.code.state)
        try:
            self._screen_and_confirm()
        finally:
            self.code.accept(self.code.state.generated or [])
            with suppress(InputError):  # Then the sweep starts afresh, which is safe.
                sweeps.write_code_state(self.record.id, self.code.state)

    def _screen_and_confirm(self) -> None:
        tried = trials_by_variant(self.record)
        screening = [setting for setting in self._by_build() if not tried[setting_name(setting)]]
        to_confirm = self.plan.order.confirm * min(len(tried), LEADERS + 1)
        for index, setting in enumerate(screening):
            self._try(setting, left=len(screening) - index + to_confirm)
        # A leader that only had luck falls back, and then the next one is measured again.
        while waiting := self._unconfirmed():
            leaders = sorted(waiting, key=lambda each: self.plan.build_key(each[0]) != self.built)
            for index, (setting, _) in enumerate(leaders):
                self._try(setting, left=sum(needed for _, needed in leaders) - index)
        sweeps.write_sweep(replace(self.record, finished=True))

    def _by_build(self) -> Iterator[Setting]:
        """Those that share a build follow one another. The reference may need a build too, so it is last."""
        groups: dict[object, list[Setting]] = {}
        for setting in self.plan.settings:
            groups.setdefault(self.plan.build_key(setting), []).append(setting)
        for group in groups.values():
            yield from group
        if self.plan.order.reference:
            yield {}

    def _unconfirmed(self) -> list[tuple[Setting, int]]:
        return unconfirmed(self.record, sweep_results(self.record, self.known), self.earlier_trials)

    def _try(self, setting: Setting, *, left: int) -> None:
        if self.background.cancel.is_set():
            raise Cancelled
        self._announce(setting, left)
        key = self.plan.build_key(setting)
        if key in self.failed_builds:
            trial = Trial(setting, failure=self.failed_builds[key])
        elif self.code.state.generated is None:
            trial = self._measure_first(setting)
        else:
            trial = self._measure_later(setting)
        self.made += 1
        self.record = replace(self.record, trials=(*self.record.trials, trial))
        sweeps.write_sweep(self.record)

    def _measure_first(self, setting: Setting) -> Trial:
        """It is made again until the code holds still. That is the code which all trials must measure."""
        for attempt in range(1, _ATTEMPTS + 1):
            trial, written = self._measure(setting), self.code.written()
            changed = self.code.changed(written)
            self.code.accept(written)
            # A header with the time of the build never holds still. A kernel that does not is being edited.
            has_kernel = any(is_kernel(read_code(path)) for path in changed)
            if not changed or (attempt == _ATTEMPTS and not has_kernel):
                if trial.run:
                    self.code.add_generated(written if attempt > 1 else [])
                return trial
            self._forget(trial)
        raise _edited(changed)

    def _measure_later(self, setting: Setting) -> Trial:
        """A generated file gets its content back with the first setting. An edited one does not."""
        trial = self._measure(setting)
        changed = self.code.changed(self.code.written())
        if not changed:
            return trial
        self._forget(trial)
        first = next((each.values for each in self.record.trials if each.run), self.plan.start)
        self._forget(self._measure(first))
        if edited := self.code.changed({*changed, *self.code.written()}):
            raise _edited(sorted(edited))
        self.code.add_generated(changed)
        return self._measure_later(setting)

    def _measure(self, setting: Setting) -> Trial:
        """A trial that may have measured other code than its setting's is never kept."""
        source, content = self.plan.order.source, with_values(self.plan.source, setting)
        for _ in range(_ATTEMPTS):
            if self.write_source:
                self.write_source(content)
            trial = self._collect(setting, self.plan.build_key(setting))
            if not source or read_source(Path(source)) == content:
                return trial
            # An editor that saves writes the original back, and the trial is made again. After any other
            # edit, the next write ends the sweep.
            self._forget(trial)
        raise _edited([source or ""])

    def _forget(self, trial: Trial) -> None:
        self._discard(trial.run)
        self.built = None
        self.failed_builds.pop(self.plan.build_key(trial.values), None)

    def _discard(self, run_id: str | None) -> None:
        """A simulator gives the same data again, so an earlier trial may share the run."""
        if run_id and all(trial.run != run_id for trial in self.record.trials):
            saved_runs.delete_run(run_id)

    def _announce(self, setting: Setting, left: int) -> None:
        done = len(self.record.trials)
        values = {"number": done + 1, "count": done + left, "setting": setting_name(setting)}
        if self.made:
            time_left = duration((time.monotonic() - self.began) / self.made * left)
            stage = tr("Trial {number} of {count}, about {time} left: {setting}", time=time_left, **values)
        else:
            stage = tr("Trial {number} of {count}: {setting}", **values)
        self.background.log(f"== {stage}")
        self.background.progress(stage, done / (done + left))

    def _collect(self, setting: Setting, key: object) -> Trial:
        number, needs_build = len(self.record.trials) + 1, bool(setting) and key != self.built
        name = (self.plan.order.label or self.record.id)[: LABEL_CHARACTERS - _NUMBER_CHARACTERS]
        folder = self.background.folder / f"trial-{number}"
        if needs_build:
            self.built = None
        try:
            collected = collect(
                with_kernel_of(self.measured.get(bool(setting)), self.plan.recipe_for(setting)),
                label=f"{name}.{number if setting else setting_name(setting)}",
                log=self.background.log,
                monitor=self.background.monitor.silent(),
                folder=folder,
                build=needs_build,
                restart=True,
                host=self.host,
                sweep=self.record.id,
                values=setting,
                source_files=[self.plan.order.source] if self.plan.order.source else [],
            )
        except CollectionFailed as error:
            if setting and isinstance(error.__cause__, KernelUnclear):
                raise UsageError(error.reason) from error
            if error.is_disk_full:
                raise CollectionError(error.reason) from None
            shutil.copyfile(error.log, sweeps.sweep_folder(self.record.id) / f"trial-{number}.log")
            failure = CollectFailure(error.kind, error.reason)
            if error.kind == "build":
                self.failed_builds[key] = failure
            elif needs_build and error.kind != "time_limit":
                self.built = key
            return Trial(setting, failure=failure)
        finally:
            collection_folders.remove_folder(folder)
        if collected.stopped == "cancelled":  # Half a measurement must not be ranked.
            self._discard(collected.run.id)
            raise Cancelled
        if needs_build:
            self.built = key
        self.measured.setdefault(bool(setting), collected.run.recipe)
        return Trial(setting, collected.run.id)
