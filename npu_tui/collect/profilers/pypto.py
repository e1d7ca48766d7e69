"""PyPTO in-core profiling: its own incore_profile.py builds each kernel of a build and simulates it."""

import glob
import math
import os
import re
import shutil
from pathlib import Path

from npu_tui.collect.profilers.profiler import (
    SINCE_A2,
    BuiltKernel,
    Environment,
    Profiler,
    ProfileRequest,
    ProfilerRun,
    within,
)
from npu_tui.collect.profilers.simulator import simulated_soc
from npu_tui.collect.signs import Sign
from npu_tui.model.errors import InputError, UsageError
from npu_tui.model.language import marked, tr
from npu_tui.model.recipe import Recipe
from npu_tui.model.text import first_few, natural_key

SCRIPT = "incore_profile.py"
_SCRIPT_FOLDERS = (".", ".claude/skills/incore-profiling", "plugins/pypto-user/skills/incore-profiling")
_ARCH = {"a2a3": "dav-c220", "a5": "dav-c310"}
_LONGEST_TIMEOUT = 2880
"""The script means seconds, and hands the number to a flag that takes at most this many minutes."""


def _find_script(environment: Environment) -> str | None:
    """Named by PYPTO_INCORE_PROFILE, on PATH, or in the checkout that the current folder is in."""
    named = environment.get("PYPTO_INCORE_PROFILE") or shutil.which(SCRIPT, os.R_OK, environment.get("PATH"))
    roots = (Path.cwd(), *Path.cwd().parents)
    nearby = [str(root / folder / SCRIPT) for root in roots for folder in _SCRIPT_FOLDERS]
    return next(
        (os.path.abspath(path) for path in ([named] if named else nearby) if os.path.isfile(path)), None
    )


def _build_folder(recipe: Recipe) -> Path:
    """PyPTO stamps each build's folder with the time, so a pattern stands for its newest match."""
    folder = os.path.abspath(recipe.folder or ".")
    matches = glob.glob(os.path.join(glob.escape(folder), recipe.command[0], ""))
    return Path(max(matches, key=os.path.getmtime, default=os.path.join(folder, recipe.command[0])))


def _built_kernels(recipe: Recipe) -> tuple[BuiltKernel, ...]:
    """The kernels that the script would find. It needs neither CANN nor PyPTO."""
    build = _build_folder(recipe)
    if not build.is_dir():
        raise InputError(build, tr("no such folder"))
    sources = [*build.glob("ptoas/*.cpp"), *build.glob("next_levels/**/ptoas/*.cpp")] or [
        path
        for path in build.glob("**/ptoas/*.cpp")
        if not any(part.startswith("kernel_insight_") for part in path.relative_to(build).parts)
    ]
    if not sources:
        raise InputError(build, tr("no ptoas/*.cpp in it; give one build under PyPTO's build_output/"))
    return tuple(
        BuiltKernel(
            path.stem, str(path), None if path.with_suffix(".pto").is_file() else tr("it has no .pto file")
        )
        for path in sorted(sources, key=lambda path: natural_key(path.stem))
    )


def _chosen_kernels(recipe: Recipe) -> list[str]:
    return [name for name in re.split(r"[|,\s]+", recipe.kernel or "") if name]


def _build_fault(recipe: Recipe, environment: Environment) -> str | None:
    """The script drops a name that it does not know, without a word."""
    try:
        names = [kernel.name for kernel in _built_kernels(recipe)]
    except InputError as error:
        return f"{error}."
    if unknown := [name for name in _chosen_kernels(recipe) if name not in names]:
        return tr("The build has no kernel {name}, only {names}.", name=unknown[0], names=first_few(names, 8))
    return None


def _doubt(request: ProfileRequest, environment: Environment) -> str | None:
    folder = os.path.expanduser(environment.get("PTO_ISA_ROOT") or "~/pto-isa")
    if os.path.isdir(folder) or any(word.startswith("--pto-isa-root") for word in request.recipe.options):
        return None
    return tr(
        "PyPTO's script needs a checkout of pto-isa, and there is no {folder}. Set PTO_ISA_ROOT.",
        folder=folder,
    )


def _runs(request: ProfileRequest) -> list[ProfilerRun]:
    recipe, host = request.recipe, request.host
    if len(recipe.command) > 1:
        raise UsageError(tr("for pypto, give only the build's folder in place of the application"))
    target = "a5" if request.family == "a5" else "a2a3"
    if request.chip is None:
        request.notes.append(tr("Building for a2a3; set the SoC to a5 for Ascend950."))
    request.notes.append(tr("PyPTO's inputs are random or zero and its scalars are 1, so loops may not run."))
    soc = simulated_soc(request) if request.chip and (request.chip.name or request.family == "a3") else None
    # Paths are absolute and the architecture explicit: the script resolves relative paths against its own
    # repository, and lets a stale AICORE_ARCH override --target.
    flags = {
        "--build-dir": _build_folder(recipe),
        "--target": target,
        "--aicore-arch": _ARCH[target],
        # By itself the script never picks an A3 SoC, and misses where CANN is installed today.
        "--soc-version": soc,
        "--cann-set-env": host.set_env if host else None,
        "--output-root": request.output(),
        "--launch-count": within("launches", recipe.launches, 1, 5000),
        "--msprof-timeout": min(math.ceil(recipe.time_limit_s or _LONGEST_TIMEOUT), _LONGEST_TIMEOUT),
    }
    argv = []
    for flag, value in flags.items():
        if value is not None:
            argv += [flag, str(value)]
    # Older versions of the script would copy a missing msopprof into the CANN installation.
    argv.append("--no-auto-msopprof")
    argv += [word for name in _chosen_kernels(recipe) for word in ("--func", name)]
    return [ProfilerRun((*request.installed.program, *argv, *recipe.options), request.output(), soc=soc)]


PROFILER = Profiler(
    name="pypto",
    about=marked("the kernels of a PyPTO build, one by one in the simulator; needs no NPU"),
    programs=(("python3", SCRIPT),),
    remedy=marked("Set PYPTO_INCORE_PROFILE to the incore_profile.py of a pypto-skills checkout."),
    runs=_runs,
    scope="simulator",
    families=SINCE_A2,
    takes=("kernel", "launches"),
    always_gives="timeline",
    signs=(Sign("__biasbuf__", "old_compiler", marked("This CANN's compiler lacks tile-language support.")),),
    result="*/manifest_export.csv",
    find_script=_find_script,
    built_kernels=_built_kernels,
    doubt=_doubt,
    target_fault=_build_fault,
)
