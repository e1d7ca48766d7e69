"""PyPTO in-core profiling: its own incore_profile.py builds each kernel of a build and simulates it."""

import glob
import math
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from npu_tui.collect.profilers.profiler import SINCE_A2, Profiler, ProfileRequest, ProfilerRun, Sign, within
from npu_tui.collect.profilers.simulator import simulated_soc
from npu_tui.model.errors import InputError, UsageError
from npu_tui.model.recipe import Recipe
from npu_tui.model.text import natural_key

SCRIPT = "incore_profile.py"
_SCRIPT_FOLDERS = (".", ".claude/skills/incore-profiling", "plugins/pypto-user/skills/incore-profiling")
_ARCH = {"a2a3": "dav-c220", "a5": "dav-c310"}
_LONGEST_TIMEOUT = 2880
"""The script means seconds, and hands the number to a flag that takes at most this many minutes."""


class PyptoKernel(Struct, frozen=True):
    name: str
    source: str
    problem: str | None = None
    """Why it cannot be profiled."""


def find_script(environment: Mapping[str, str]) -> str | None:
    """Named by PYPTO_INCORE_PROFILE, on PATH, or in the checkout that the current folder is in."""
    named = environment.get("PYPTO_INCORE_PROFILE") or shutil.which(SCRIPT, os.R_OK, environment.get("PATH"))
    roots = (Path.cwd(), *Path.cwd().parents)
    nearby = [str(root / folder / SCRIPT) for root in roots for folder in _SCRIPT_FOLDERS]
    return next(
        (os.path.abspath(path) for path in ([named] if named else nearby) if os.path.isfile(path)), None
    )


def build_folder(recipe: Recipe) -> Path:
    """PyPTO stamps each build's folder with the time, so a pattern stands for its newest match."""
    folder = os.path.abspath(recipe.folder or ".")
    matches = glob.glob(os.path.join(glob.escape(folder), recipe.command[0], ""))
    return Path(max(matches, key=os.path.getmtime, default=os.path.join(folder, recipe.command[0])))


def list_kernels(build: Path) -> tuple[PyptoKernel, ...]:
    """The kernels that the script would find."""
    if not build.is_dir():
        raise InputError(build, "no such folder")
    sources = [*build.glob("ptoas/*.cpp"), *build.glob("next_levels/**/ptoas/*.cpp")] or [
        path
        for path in build.glob("**/ptoas/*.cpp")
        if not any(part.startswith("kernel_insight_") for part in path.relative_to(build).parts)
    ]
    if not sources:
        raise InputError(build, "no ptoas/*.cpp in it; give one build under PyPTO's build_output/")
    return tuple(
        PyptoKernel(
            path.stem, str(path), None if path.with_suffix(".pto").is_file() else "it has no .pto file"
        )
        for path in sorted(sources, key=lambda path: natural_key(path.stem))
    )


def chosen_kernels(recipe: Recipe) -> list[str]:
    return [name for name in re.split(r"[|,\s]+", recipe.kernel or "") if name]


def _runs(request: ProfileRequest) -> list[ProfilerRun]:
    recipe, host = request.recipe, request.host
    if len(recipe.command) > 1:
        raise UsageError("for pypto, give only the build's folder in place of the application")
    target = "a5" if request.family == "a5" else "a2a3"
    if request.chip is None:
        request.notes.append("Building for a2a3; set the SoC to a5 for Ascend950.")
    request.notes.append("PyPTO's inputs are random or zero and its scalars are 1, so loops may not run.")
    soc = simulated_soc(request) if request.chip and (request.chip.name or request.family == "a3") else None
    # Paths are absolute and the architecture explicit: the script resolves relative paths against its own
    # repository, and lets a stale AICORE_ARCH override --target.
    flags = {
        "--build-dir": build_folder(recipe),
        "--target": target,
        "--aicore-arch": _ARCH[target],
        # By itself the script never picks an A3 SoC, and misses where CANN is installed today.
        "--soc-version": soc,
        "--cann-set-env": host.set_env if host else None,
        "--output-root": request.output(),
        "--launch-count": within("launches", recipe.launches, 1, 5000),
        "--msprof-timeout": min(math.ceil(recipe.time_limit_s or _LONGEST_TIMEOUT), _LONGEST_TIMEOUT),
    }
    argv = [word for flag, value in flags.items() if value is not None for word in (flag, str(value))]
    # By default the script copies a missing msopprof into the CANN installation.
    argv.append("--no-auto-msopprof")
    argv += [word for name in chosen_kernels(recipe) for word in ("--func", name)]
    return [ProfilerRun((*request.installed.program, *argv, *recipe.options), request.output(), soc=soc)]


PROFILER = Profiler(
    name="pypto",
    about="the kernels of a PyPTO build, one by one in the simulator; needs no NPU",
    programs=(),
    remedy=f"Set PYPTO_INCORE_PROFILE to the {SCRIPT} of a pypto-skills checkout.",
    runs=_runs,
    on_board=False,
    families=SINCE_A2,
    takes=("kernel", "launches"),
    always_gives="timeline",
    signs=(Sign("__biasbuf__", "old_compiler", "this CANN's compiler lacks tile-language support"),),
    result="*/manifest_export.csv",
)
