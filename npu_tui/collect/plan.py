"""From a recipe to the exact commands, without running anything."""

import difflib
import math
import os
import re
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.collect.commands import VISIBLE_DEVICES, command_line, preamble, recipe_environment
from npu_tui.collect.host import Host, Installed
from npu_tui.collect.profilers import PROFILERS
from npu_tui.collect.profilers.profiler import Metric, Profiler, ProfileRequest, ProfilerRun
from npu_tui.collect.profilers.pypto import SCRIPT
from npu_tui.model.chips import FAMILIES, Chip, parse_soc
from npu_tui.model.errors import UsageError
from npu_tui.model.recipe import Recipe
from npu_tui.model.text import counted, printable

NO_NPU = "no NPU was found: there is no /dev/davinci<N>, and `npu-smi info` is absent or fails"
_SHOWN_SCRATCH = Path("npu-tui-out")
"""Stands for the private folder that a collection makes when it starts."""


class Plan(Struct, frozen=True, kw_only=True):
    tool: str
    chip: Chip | None
    soc: str | None
    """The SoC that it will measure or simulate, where that is certain."""
    metrics: tuple[str, ...]
    """As the profiler spells them; its defaults if the recipe names none."""
    commands: tuple[str, ...]
    """All that will run, one printable shell line each."""
    passes: int | None
    """How often the kernel is replayed in all; None where the profiler does not replay it."""
    summary: str
    """Such as `msopprof on Ascend910B3: 1 run, 10 replay passes`."""
    notes: tuple[str, ...]
    obstacles: tuple[str, ...]
    """Why it cannot run on the host that it was made for; empty if it can."""
    runs: tuple[ProfilerRun, ...]
    devices: tuple[int, ...]
    """The physical devices that it keeps to itself."""


def make_plan(recipe: Recipe, host: Host | None, scratch: Path = _SHOWN_SCRATCH) -> Plan:
    _check_recipe(recipe)
    recipe = replace(recipe, folder=recipe.folder and os.path.expanduser(recipe.folder))
    chip = parse_soc(recipe.soc) if recipe.soc else None
    if recipe.tool is not None:
        return _plan(find_profiler(recipe.tool), recipe, chip, host, scratch)
    usual, plans = PROFILERS["msopprof"], []
    for profiler in _candidates(recipe, chip or (host.chip if host else None), host):
        try:
            plans.append(_plan(profiler, recipe, chip, host, scratch))
        except UsageError:
            # A mistake must be reported, and not lead to a simulation or to another kind of profile.
            if profiler is usual:
                break
    if not plans:
        return _plan(usual, recipe, chip, host, scratch)
    return min(plans, key=lambda plan: bool(plan.obstacles))


def find_profiler(name: str) -> Profiler:
    profiler = PROFILERS.get({"cannsim": "npusim"}.get(name.lower(), name.lower()))
    if profiler is None:
        raise UsageError(f"unknown profiler {name!r}: choose from {', '.join(PROFILERS)}")
    return profiler


def _candidates(recipe: Recipe, chip: Chip | None, host: Host | None) -> list[Profiler]:
    """The profilers that may be picked for a recipe that names none, best first."""

    def suits(profiler: Profiler) -> bool:
        if profiler.name == "simulator" and host and not host.simulator_socs:
            return False
        if not all(profiler.metric(name.strip()) for name in recipe.metrics if name.strip()):
            return False
        # A profiler for one family only is not picked on a guess.
        return bool(profiler.programs) and (chip.family if chip else "a2") in profiler.families

    suitable = filter(suits, PROFILERS.values())
    return sorted(
        suitable, key=lambda one: (not one.on_board, bool(recipe.kernel) and "kernel" not in one.takes)
    )


def offered_metrics(profiler: Profiler, chip: Chip | None, host: Host | None) -> tuple[Metric, ...]:
    if chip and chip.family not in profiler.families:
        return ()
    return tuple(metric for metric in profiler.metrics if not _refusal(profiler, metric, chip, host))


def _check_recipe(recipe: Recipe) -> None:
    if not recipe.command or not recipe.command[0].strip():
        raise UsageError("no application to profile")
    if recipe.command[0].startswith("-"):
        raise UsageError(f"the application cannot be {recipe.command[0]!r}: that is an option")
    for name in recipe.environment:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise UsageError(f"{name!r} cannot be the name of an environment variable")
    texts = (recipe.folder, recipe.build, recipe.kernel, recipe.script, recipe.cases)
    if any(
        "\0" in (text or "")
        for text in (*texts, *recipe.command, *recipe.options, *recipe.environment.values())
    ):
        raise UsageError("a command cannot hold a NUL character")
    if recipe.time_limit_s is not None and not 0 < recipe.time_limit_s < math.inf:
        raise UsageError("the time limit must be a number of seconds above 0")
    if recipe.device is not None and recipe.device < 0:
        raise UsageError("devices are numbered from 0")


def _refusal(profiler: Profiler, metric: Metric, chip: Chip | None, host: Host | None) -> str | None:
    if chip and chip.family not in metric.families:
        chips = ", ".join(family.upper() for family in metric.families)
        return f"{profiler.name} has no {metric.name} on {chip.label}, only on {chips}"
    installed = host.tools.get(profiler.name) if host else None
    listed = installed.help.lower() if installed else ""
    if metric.recent and "pipeutilization" in listed and metric.name.lower() not in listed:
        return f"the installed {profiler.name} has no {metric.name}; a later CANN may"
    return None


def _resolve_metrics(
    profiler: Profiler, recipe: Recipe, chip: Chip | None, host: Host | None, notes: list[str]
) -> tuple[str, ...]:
    """In the profiler's spelling and order, without those that another of them implies."""
    chosen = set()
    for name in filter(None, map(str.strip, recipe.metrics)):
        metric = profiler.metric(name)
        if metric is None:
            names = {one.name.lower(): one.name for one in offered_metrics(profiler, chip, host)}
            close = difflib.get_close_matches(name.lower(), names, 1, 0.7)
            hint = (
                f"did you mean {names[close[0]]}?"
                if close
                else f"it has {', '.join(names.values()) or 'none'}"
            )
            raise UsageError(f"{profiler.name} has no metric {name!r}; {hint}")
        if refusal := _refusal(profiler, metric, chip, host):
            raise UsageError(refusal)
        chosen.add(metric.name)
    for metric in profiler.metrics:
        if metric.name in chosen and len(metric.implies) == 1:
            notes.append(f"{metric.name} also collects {metric.implies[0]}.")
        if metric.caution and metric.name in profiler.covered(chosen):
            notes.append(f"{metric.name} {metric.caution}.")
        if metric.name in chosen and chip is None and len(metric.families) < len(FAMILIES):
            notes.append(f"The chip is unknown; {metric.name} needs {' or '.join(metric.families).upper()}.")
    if (default := profiler.metric("Default")) and default.name in chosen:
        chosen -= set(default.implies)
    return (
        tuple(metric.name for metric in profiler.metrics if metric.name in chosen) or profiler.default_metrics
    )


def _installed(profiler: Profiler, recipe: Recipe, host: Host | None) -> Installed | None:
    if recipe.script and not profiler.programs:
        return Installed(("python3", os.path.abspath(os.path.join(recipe.folder or "", recipe.script))))
    return host.tools.get(profiler.name) if host else None


def _plan(profiler: Profiler, recipe: Recipe, named: Chip | None, host: Host | None, scratch: Path) -> Plan:
    present = host.chip if host else None
    chip = named or (
        present if profiler.on_board or (present and present.family in profiler.families) else None
    )
    notes: list[str] = []
    if profiler.on_board and named and present and _alike(named, present):
        chip = present
        if named.name and present.name and named.name.lower() != present.name.lower():
            notes.append(f"This host's NPU is {present.name}, so that is measured, and not {named.name}.")
    if chip and chip.family not in profiler.families:
        chips = ", ".join(family.upper() for family in profiler.families)
        raise UsageError(f"{profiler.name} does not support {chip.label}, only {chips}")
    for field, words in (("launches", "number of launches"), ("warm_up", "warm-up")):
        if getattr(recipe, field) is not None and field not in profiler.takes:
            raise UsageError(f"{profiler.name} takes no {words}: leave it out")

    metrics = _resolve_metrics(profiler, recipe, chip, host, notes)
    installed = _installed(profiler, recipe, host)
    assumed = Installed(profiler.programs[0] if profiler.programs else ("python3", SCRIPT))
    request = ProfileRequest(recipe, chip, metrics, installed or assumed, host, scratch, notes)
    runs = tuple(profiler.runs(request))
    if len(runs) > 1:
        notes.append(f"These metrics need {len(runs)} runs, which are merged into one capture.")
    if recipe.kernel and "kernel" not in profiler.takes:
        notes.append(f"{profiler.name} has no kernel filter; the name is only checked against the result.")
    if recipe.cases:
        notes.append(f"The profiler runs once for each row of {recipe.cases}.")

    obstacles: list[str] = []
    devices: tuple[int, ...] = ()
    if host is not None:
        if installed is None:
            obstacles.append(f"{profiler.name} was not found (`npu-tui doctor` says how to get it)")
        elif obstacle := profiler.obstacle(request, host):
            obstacles.append(obstacle)
        if profiler.on_board:
            devices = _devices(recipe, named, host, obstacles, notes)
    passes = sum(run.passes or 0 for run in runs) or None
    return Plan(
        tool=profiler.name,
        chip=chip,
        soc=runs[0].soc or (present.name if present and profiler.on_board else None),
        metrics=metrics,
        commands=(*preamble(recipe), *(command_line(run, recipe, profiler.on_board) for run in runs)),
        passes=passes,
        summary=_summary(profiler, chip, runs, passes),
        notes=tuple(map(printable, notes)),
        obstacles=tuple(obstacles),
        runs=runs,
        devices=devices,
    )


def _alike(one: Chip, other: Chip) -> bool:
    """A2 and A3 write the same files, so a capture's `a2` may be either."""
    return one.family == other.family or {one.family, other.family} == {"a2", "a3"}


def _devices(
    recipe: Recipe, named: Chip | None, host: Host, obstacles: list[str], notes: list[str]
) -> tuple[int, ...]:
    if not host.devices:
        obstacles.append(NO_NPU + " (the profiler `simulator` needs none)" * ("simulator" in host.tools))
        return ()
    if named and host.chip and not _alike(named, host.chip):
        obstacles.append(f"this host's NPU is {host.chip.label}, not {named.label}")
    visible = re.findall("[0-9]{1,9}", recipe_environment(recipe, host, True).get(VISIBLE_DEVICES, ""))
    indexes = set(map(int, visible)) or set(range(len(host.devices)))
    if max(indexes) >= len(host.devices):
        obstacles.append(
            f"there is no device {max(indexes)}: this host has {counted(len(host.devices), 'NPU')}"
        )
        return ()
    if len(indexes) > 1:
        notes.append(
            f"The application may use any of {len(indexes)} NPUs, so all are reserved; name a device."
        )
    return tuple(host.devices[index] for index in sorted(indexes))


def _summary(profiler: Profiler, chip: Chip | None, runs: tuple[ProfilerRun, ...], passes: int | None) -> str:
    where = f" {'on' if profiler.on_board else 'for'} {chip.label}" if chip else ""
    bound = "at most " if any(run.at_most for run in runs) else ""
    replays = f", {bound}{counted(passes, 'replay pass', 'replay passes')}" if passes else ""
    return f"{profiler.name}{where}: {counted(len(runs), 'run')}{replays}"
