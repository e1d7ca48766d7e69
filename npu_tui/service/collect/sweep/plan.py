"""Before a sweep: its settings, what each one needs, and whether a stopped sweep can go on."""

import hashlib
import os
import uuid
from datetime import datetime, timezone
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.collect.case_files import Case, read_cases
from npu_tui.collect.cases import batch_key, fingerprint
from npu_tui.collect.code_files import is_code, read_code
from npu_tui.collect.git import patches_by_file, read_checkout
from npu_tui.collect.recipes import anchored, check_recipe, fill, placeholders, recipe_placeholders
from npu_tui.collect.sweep.markers import Marker, find_markers
from npu_tui.collect.sweep.settings import parse_axes, settings_of
from npu_tui.collect.sweep.source_file import read_source, recover
from npu_tui.model.errors import InputError, UsageError
from npu_tui.model.language import tr
from npu_tui.model.recipe import Recipe
from npu_tui.model.sweep import Setting, SweepOrder, Trial
from npu_tui.model.text import first_few
from npu_tui.service.runs.saved_runs import list_runs
from npu_tui.workspace.collection_folders import read_folders
from npu_tui.workspace.record import checked_label
from npu_tui.workspace.sweeps import SweepRecord, code_state, journals_folder, list_sweeps

_MOST_CONFIRMATIONS = 20


class SweepPlan(Struct, frozen=True, kw_only=True):
    order: SweepOrder
    settings: tuple[Setting, ...]
    source: bytes = b""
    markers: dict[str, Marker] = {}
    """Those of the source whose names are varied."""
    cases: tuple[Case, ...] = ()

    @property
    def start(self) -> Setting:
        """The first setting that the source has now; with none such, the first of all."""

        def is_current(setting: Setting) -> bool:
            return all(each.value.split() == setting[name].split() for name, each in self.markers.items())

        return next(filter(is_current, self.settings), self.settings[0])

    @property
    def builds(self) -> int:
        return len(set(map(self.build_key, self.settings))) if self.order.recipe.build else 0

    def recipe_for(self, setting: Setting) -> Recipe:
        """No values stand for the reference, whose kernels have other names, and which is not checked."""
        if setting:
            return fill(self.order.recipe, setting)
        recipe = replace(self.order.recipe, command=self.order.reference, build=None, check=None, kernel=None)
        return fill(recipe, self.start)

    def build_key(self, setting: Setting) -> tuple[str | None, ...]:
        """All that the build sees: its command, the environment and the source."""
        recipe = self.recipe_for(setting)
        return recipe.build, *recipe.environment.values(), *(setting.get(name) for name in self.markers)


def anchored_order(order: SweepOrder) -> SweepOrder:
    recipe = anchored(order.recipe)
    source = order.source and os.path.join(recipe.folder or "", os.path.expanduser(order.source))
    return replace(order, recipe=recipe, source=source and os.path.normpath(source))


def plan_sweep(order: SweepOrder) -> SweepPlan:
    """Refuses every mistake that can be seen before anything runs."""
    order = anchored_order(order)
    _check_order(order)
    plan = SweepPlan(order=order, settings=tuple(settings_of(parse_axes(order.vary), order.where)))
    names = list(plan.settings[0])
    if order.source:
        recover(Path(order.source), journals_folder())
        source = read_source(Path(order.source))
        markers = find_markers(source)
        if not markers:
            raise InputError(order.source, tr("no line ends in `// tunable`"))
        plan = replace(
            plan, source=source, markers={name: markers[name] for name in names if name in markers}
        )
    _check_used(plan, names)
    for setting in plan.settings:
        check_recipe(plan.recipe_for(setting))
    if order.recipe.cases:
        plan = replace(plan, cases=read_cases(plan.recipe_for(plan.start)))
        if order.reference:
            read_cases(plan.recipe_for({}))
    _check_filled(plan, names)
    return plan


def _check_order(order: SweepOrder) -> None:
    if order.recipe.isolate:
        raise UsageError(tr("a sweep ranks whole kernels: leave out --isolate"))
    if not 0 <= order.confirm <= _MOST_CONFIRMATIONS:
        raise UsageError(tr("--confirm must be from 0 to {most}", most=_MOST_CONFIRMATIONS))
    if order.label is not None:
        checked_label(order.label)


def _check_used(plan: SweepPlan, names: list[str]) -> None:
    """Such a name would have the same kernel timed twice. The check alone does not change the kernel."""
    order = plan.order
    used = recipe_placeholders(replace(order.recipe, check=None, tensors=None))
    unused = [name for name in names if name.lower() not in used and name not in plan.markers]
    if unused and order.source:
        raise UsageError(
            tr(
                "nothing uses {name}: no command has {placeholder}, and {file} marks only {markers}",
                name=unused[0],
                placeholder="{" + unused[0] + "}",
                file=order.source,
                markers=first_few(list(find_markers(plan.source))),
            )
        )
    if unused:
        raise UsageError(
            tr(
                "nothing uses {name}: put {placeholder} in an argument, in --env or in --build, "
                "or mark its line in a --source file",
                name=unused[0],
                placeholder="{" + unused[0] + "}",
            )
        )
    if order.source and not plan.markers:
        raise UsageError(tr("--vary gives no name that {file} marks", file=order.source))


def _check_filled(plan: SweepPlan, names: list[str]) -> None:
    recipe, varied = plan.order.recipe, {name.lower() for name in names}
    columns = set(plan.cases[0].values) if plan.cases else set()
    if both := varied & columns:
        raise UsageError(tr("{name} is both varied and a column of the cases", name=min(both)))
    wanted = placeholders(*recipe.command, *recipe.environment.values(), *plan.order.reference)
    if unknown := wanted - varied - columns:
        raise UsageError(
            tr("no --vary gives a value for {placeholder}", placeholder="{" + min(unknown) + "}")
        )


def sweep_key(order: SweepOrder) -> str:
    names = [axis.names for axis in parse_axes(order.vary)]
    essence = batch_key(replace(order.recipe, tool=None), {}), names, order.source, order.reference
    return hashlib.sha256(ascii(essence).encode()).hexdigest()[:12]


def stopped_sweep(order: SweepOrder) -> SweepRecord | None:
    """The latest sweep of this order, if it has not come to its end, or nobody has seen its end."""
    key = sweep_key(order)
    latest = next((record for record in list_sweeps() if sweep_key(record.order) == key), None)
    if latest is None or not latest.finished:
        return latest
    last = next((collection for collection in read_folders() if collection.title == latest.id), None)
    return latest if last and not last.is_seen else None


def record_for(plan: SweepPlan, stopped: SweepRecord | None) -> SweepRecord:
    """It takes over the id and the trials of `stopped`, if that measured the same code with the same tool."""
    record = SweepRecord(
        id=f"sweep-{uuid.uuid4().hex[:6]}",
        started=datetime.now(timezone.utc),
        order=plan.order,
        key=sweep_key(plan.order),
        fingerprint=_fingerprint(plan),
        settings=plan.settings,
        start=plan.start,
        cases=tuple(case.id for case in plan.cases),
        marked_lines=tuple(
            (name, os.fsdecode(each.before), os.fsdecode(each.after)) for name, each in plan.markers.items()
        ),
        source_values={name: marker.value for name, marker in plan.markers.items()},
    )
    if stopped is None or stopped.fingerprint != record.fingerprint:
        return record
    code = code_state(stopped.id)
    if stopped.trials and (code is None or code.edited()):
        return record
    saved = {run.id: run for run in list_runs().runs}
    same_limit = stopped.order.recipe.time_limit_s == plan.order.recipe.time_limit_s

    def holds(trial: Trial) -> bool:
        if trial.run and trial.run not in saved:
            return False
        failure = saved[trial.run].failure if trial.run else trial.failure
        return same_limit or failure is None or failure.kind != "time_limit"

    return replace(record, id=stopped.id, trials=tuple(filter(holds, stopped.trials)))


def _fingerprint(plan: SweepPlan) -> str:
    """A program that is built changes with each setting. `CodeState` has what git does not track."""
    recipe = plan.recipe_for(plan.start)
    program = None if recipe.build else fingerprint(Case("", {}, recipe))
    checkout = read_checkout(recipe.folder or os.curdir)
    edits = patches_by_file(checkout.patch).values() if checkout else ()
    tracked: list[object] = [edit for edit in edits if b"\nnew file mode" not in edit]
    if checkout:  # Tracked settings, such as a JSON file of tilings, are not in the patch.
        settings = [name for name in checkout.only_named if not is_code(name)]
        tracked += [read_code(os.path.join(checkout.repository, name)) for name in settings]
    rows = [case.values for case in plan.cases]
    code = recipe.tool, plan.source, program, checkout and checkout.commit, tracked, rows
    return hashlib.sha256(ascii(code).encode()).hexdigest()
