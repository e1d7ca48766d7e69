"""From a recipe to the exact commands, without running anything."""

import os
import re
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.collect.commands import command_line, preamble, recipe_environment, script_line
from npu_tui.collect.host import VISIBLE_DEVICES, Host, Installed
from npu_tui.collect.metrics import families_text, resolve_metrics
from npu_tui.collect.profilers import PROFILERS, find_profiler
from npu_tui.collect.profilers.op_flags import picks_a_launch
from npu_tui.collect.profilers.profiler import Profiler, ProfileRequest, ProfilerRun, is_script
from npu_tui.collect.recipes import check_recipe, isolated_halves
from npu_tui.model.chips import Chip, parse_soc
from npu_tui.model.errors import UsageError
from npu_tui.model.language import marked, tr, trn
from npu_tui.model.recipe import Recipe
from npu_tui.model.text import printable

NO_NPU = marked("no NPU was found: there is no /dev/davinci<N>, and `npu-smi info` is absent or fails")
_SHOWN_SCRATCH = Path("npu-tui-out")
"""Stands for the private folder that a collection makes when it starts."""
_USUAL_PROFILER = "msopprof"


class Plan(Struct, frozen=True, kw_only=True):
    tool: str
    chip: Chip | None
    soc: str | None
    """The SoC that it will measure or simulate, where that is certain."""
    metrics: tuple[str, ...]
    """As the profiler spells them; its defaults if the recipe names none."""
    preamble: tuple[str, ...]
    """The shell lines that run once, however many cases there are."""
    steps: tuple[str, ...]
    """The shell lines of the profiler and the check."""
    passes: int | None
    """How often the kernel is replayed in one repeat; None where the profiler does not replay it."""
    summary: str
    """Such as `msopprof on Ascend910B3: 1 run, 10 replay passes`."""
    notes: tuple[str, ...]
    obstacles: tuple[str, ...] = ()
    """Why it cannot run on the host that it was made for; empty if it can."""
    doubt: str | None = None
    """Why it is likely to fail there. It is among the notes too."""
    runs: tuple[ProfilerRun, ...]
    devices: tuple[int, ...] = ()
    """The physical devices that it keeps to itself."""

    @property
    def commands(self) -> tuple[str, ...]:
        """All that will run, one printable shell line each."""
        return self.preamble + self.steps


def make_plan(recipe: Recipe, host: Host | None, scratch: Path = _SHOWN_SCRATCH) -> Plan:
    """UsageError if the recipe is invalid. What the host lacks is in `Plan.obstacles`."""
    check_recipe(recipe)
    recipe = replace(recipe, folder=recipe.folder and os.path.expanduser(recipe.folder))
    chip = parse_soc(recipe.soc) if recipe.soc else None
    if recipe.tool is not None:
        return _plan(find_profiler(recipe.tool), recipe, chip, host, scratch)
    candidates, plans = _candidates(recipe, chip or (host.chip if host else None), host), []
    for profiler in candidates:
        try:
            plans.append(_plan(profiler, recipe, chip, host, scratch))
        except UsageError:
            # A mistake must be reported, and not lead to a simulation or to another kind of profile.
            if profiler.name == _USUAL_PROFILER:
                break
    if plans:
        return min(plans, key=lambda plan: bool(plan.obstacles))
    meant = candidates[0] if recipe.isolate and candidates else PROFILERS[_USUAL_PROFILER]
    return _plan(meant, recipe, chip, host, scratch)


def must_find_kernel(recipe: Recipe, profiler: Profiler) -> bool:
    """The profiler would take the first launch, which in a test program is seldom the user's kernel."""
    if recipe.kernel or picks_a_launch(recipe):
        return False
    if profiler.scope == "simulator":  # A second simulation takes long.
        return profiler.name == "simulator" and is_script(recipe)
    return profiler.scope == "board" and ("kernel" in profiler.takes or recipe.tool is None)


def _candidates(recipe: Recipe, chip: Chip | None, host: Host | None) -> list[Profiler]:
    """The profilers that may be picked for a recipe that names none, best first."""

    def suits(profiler: Profiler) -> bool:
        if profiler.built_kernels or (recipe.isolate and profiler.scope != "application"):
            return False
        if profiler.name == "simulator" and host and not host.simulator_socs:
            return False
        # A profiler for one family only is not picked on a guess.
        return (chip.family if chip else "a2") in profiler.families and all(
            profiler.metric(name.strip()) for name in recipe.metrics if name.strip()
        )

    def drawbacks(profiler: Profiler) -> tuple[bool, ...]:
        lacks_filter = bool(recipe.kernel) and "kernel" not in profiler.takes
        return (
            not profiler.on_board,
            profiler.scope == "application",
            lacks_filter,
            profiler.second_choice(recipe),
        )

    return sorted(filter(suits, PROFILERS.values()), key=drawbacks)


def _plan(profiler: Profiler, recipe: Recipe, named: Chip | None, host: Host | None, scratch: Path) -> Plan:
    notes: list[str] = []
    present = host.chip if host else None
    chip = _measured_chip(profiler, named, present, notes)
    _check_fits(profiler, recipe, chip)
    metrics = resolve_metrics(profiler, recipe.metrics, chip, host, notes)
    installed = _installed(profiler, recipe, host)
    request = ProfileRequest(
        recipe, chip, metrics, installed or Installed(profiler.programs[0]), host, scratch, notes
    )
    runs = tuple(profiler.runs(request))
    passes = sum(run.passes or 0 for run in runs) or None
    plan = Plan(
        tool=profiler.name,
        chip=chip,
        soc=runs[0].soc or (present.name if present and profiler.on_board else None),
        metrics=metrics,
        preamble=tuple(preamble(recipe)),
        steps=_steps(profiler, recipe, runs),
        passes=passes,
        summary=_summary(profiler, runs[0].soc or (chip.label if chip else None), runs, passes),
        notes=tuple(map(printable, (*notes, *_notes(profiler, recipe, runs)))),
        runs=runs,
    )
    return plan if host is None else _on_host(plan, profiler, request, host, named, found=bool(installed))


def _measured_chip(
    profiler: Profiler, named: Chip | None, present: Chip | None, notes: list[str]
) -> Chip | None:
    if present is None:
        return named
    if named is None:
        return present if profiler.on_board or present.family in profiler.families else None
    if not (profiler.on_board and _alike(named, present)):
        return named
    if named.name and present.name and named.name.lower() != present.name.lower():
        notes.append(
            tr(
                "This host's NPU is {present}, so that is measured, and not {named}.",
                present=present.name,
                named=named.name,
            )
        )
    return present


def _alike(one: Chip, other: Chip) -> bool:
    """A2 and A3 write the same files, so a capture's `a2` may be either."""
    return one.family == other.family or {one.family, other.family} == {"a2", "a3"}


def _check_fits(profiler: Profiler, recipe: Recipe, chip: Chip | None) -> None:
    tool = profiler.name
    if chip and chip.family not in profiler.families:
        chips = families_text(profiler.families)
        raise UsageError(
            tr("{tool} does not support {chip}, only {chips}", tool=tool, chip=chip.label, chips=chips)
        )
    if recipe.launches is not None and "launches" not in profiler.takes:
        raise UsageError(tr("{tool} takes no number of launches: leave it out", tool=tool))
    if recipe.warm_up is not None and "warm_up" not in profiler.takes:
        raise UsageError(tr("{tool} takes no warm-up: leave it out", tool=tool))
    if recipe.isolate and profiler.scope != "application":
        raise UsageError(tr("{tool} cannot follow the ranks of an MC2 program: use msprof", tool=tool))


def _installed(profiler: Profiler, recipe: Recipe, host: Host | None) -> Installed | None:
    if recipe.script and profiler.find_script:
        return Installed(("python3", os.path.abspath(os.path.join(recipe.folder or "", recipe.script))))
    return host.tools.get(profiler.name) if host else None


def _steps(profiler: Profiler, recipe: Recipe, runs: tuple[ProfilerRun, ...]) -> tuple[str, ...]:
    recipes = (*isolated_halves(recipe).values(), recipe)
    lines = [command_line(run, each, profiler) for each in recipes for run in runs]
    if recipe.check:
        lines.append(script_line(recipe.check, recipe, profiler))
    return tuple(lines)


def _notes(profiler: Profiler, recipe: Recipe, runs: tuple[ProfilerRun, ...]) -> list[str]:
    notes = []
    if must_find_kernel(recipe, profiler):
        notes.append(tr("No kernel is named, so the application first runs once to show what it launches."))
        if "kernel" not in profiler.takes:
            notes.append(
                tr(
                    "If it launches several kernels, a profiler that can pick one takes the place of {tool}.",
                    tool=profiler.name,
                )
            )
    elif not recipe.kernel and "kernel" in profiler.takes and not profiler.built_kernels:
        notes.append(tr("With no kernel filter, the first kernel that is launched is measured."))
    if len(runs) > 1:
        notes.append(
            tr("These metrics need {count} runs, which are merged into one capture.", count=len(runs))
        )
    if recipe.kernel and "kernel" not in profiler.takes:
        notes.append(
            tr(
                "{tool} has no kernel filter; the name is only checked against the result.",
                tool=profiler.name,
            )
        )
    if recipe.cases:
        notes.append(tr("The profiler runs once for each row of {file}.", file=recipe.cases))
    if (recipe.repeat or 1) > 1:
        notes.append(tr("The measurement is made {count} times, and saved as one run.", count=recipe.repeat))
    if recipe.isolate:
        notes.append(
            tr("Three runs are saved. The application must read MC2_MODE, and leave out the other half.")
        )
    return notes


def _on_host(
    plan: Plan, profiler: Profiler, request: ProfileRequest, host: Host, named: Chip | None, *, found: bool
) -> Plan:
    environment = recipe_environment(request.recipe, host, profiler)
    if found:
        obstacle, doubt = profiler.obstacle(request, host), profiler.doubt(request, environment)
    else:
        obstacle, doubt = (
            tr("{tool} was not found (`npu-tui doctor` says how to get it)", tool=profiler.name),
            None,
        )
    visible = re.findall("[0-9]{1,9}", environment.get(VISIBLE_DEVICES, ""))
    indexes = sorted(set(map(int, visible)) or range(len(host.devices))) if profiler.on_board else []
    npu_obstacle = _npu_obstacle(host, named, indexes) if profiler.on_board else None
    devices = () if npu_obstacle else tuple(host.devices[index] for index in indexes)
    notes = [doubt] if doubt else []
    if len(devices) > 1 and not request.recipe.isolate:
        notes.append(
            tr(
                "The application may use any of {count} NPUs, so all are reserved; name a device.",
                count=len(devices),
            )
        )
    obstacles = tuple(filter(None, (obstacle, npu_obstacle)))
    return replace(
        plan, obstacles=obstacles, doubt=doubt, devices=devices, notes=(*plan.notes, *map(printable, notes))
    )


def _npu_obstacle(host: Host, named: Chip | None, indexes: list[int]) -> str | None:
    if not host.devices and "simulator" in host.tools:
        return tr("{no_npu} (the profiler `simulator` needs none)", no_npu=tr(NO_NPU))
    if not host.devices:
        return tr(NO_NPU)
    if named and host.chip and not _alike(named, host.chip):
        return tr("this host's NPU is {present}, not {named}", present=host.chip.label, named=named.label)
    if indexes[-1] >= len(host.devices):
        return trn(
            "there is no device {index}: this host has {count} NPU",
            "there is no device {index}: this host has {count} NPUs",
            len(host.devices),
            index=indexes[-1],
        )
    return None


def _summary(profiler: Profiler, chip: str | None, runs: tuple[ProfilerRun, ...], passes: int | None) -> str:
    where = profiler.name
    if chip and profiler.on_board:
        where = tr("{tool} on {chip}", tool=profiler.name, chip=chip)
    elif chip:
        where = tr("{tool} for {chip}", tool=profiler.name, chip=chip)
    counts = [trn("{count} run", "{count} runs", len(runs))]
    if passes and any(run.at_most for run in runs):
        counts.append(trn("at most {count} replay pass", "at most {count} replay passes", passes))
    elif passes:
        counts.append(trn("{count} replay pass", "{count} replay passes", passes))
    return f"{where}: {', '.join(counts)}"
