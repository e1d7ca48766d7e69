"""Which kernel to collect where the recipe names none, and the list to choose from."""

import hashlib
import os
import shlex
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.collect.case_files import read_cases
from npu_tui.collect.commands import recipe_environment
from npu_tui.collect.failure import StepFailed
from npu_tui.collect.launched import Launched, LaunchedKernel, find_launched
from npu_tui.collect.log import CollectLog
from npu_tui.collect.plan import make_plan, must_find_kernel
from npu_tui.collect.profilers import PROFILERS, find_profiler
from npu_tui.collect.profilers.op_flags import SKIP_FLAG
from npu_tui.collect.session import CollectSession
from npu_tui.model.application import ROLE_WORDS
from npu_tui.model.errors import CollectionError, InputError
from npu_tui.model.language import tr, trn
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.recipe import Recipe
from npu_tui.model.secrets import Secrets
from npu_tui.model.text import first_few
from npu_tui.model.units import microseconds
from npu_tui.service.collect.measured_code import hold_code
from npu_tui.service.collect.planning import settle
from npu_tui.service.runs import projects
from npu_tui.service.runs.reading import read_captures
from npu_tui.workspace.state import StateFile

_LINES_LOGGED = 12
_NAMES_SAID = 3


class KernelUnclear(StepFailed):
    """The user has to choose."""


class _LastList(Struct):
    application: str = ""
    """A digest, since a command may hold a secret."""
    kernels: tuple[LaunchedKernel, ...] = ()


_LAST_LIST = StateFile("kernels.json", _LastList)


def with_kernel(session: CollectSession, recipe: Recipe, folder: Path, *, in_sweep: bool) -> Recipe:
    """After the build. The recipe gains its profiler and, where it needs one, its kernel."""
    tool = make_plan(recipe, session.host).tool
    if not must_find_kernel(recipe, PROFILERS[tool]):
        return replace(recipe, tool=tool)
    launched = _launched(session, recipe, folder)
    if not launched.kernels:
        session.log.say(tr("The launches could not be listed, so the first one is measured."))
        return replace(recipe, tool=tool)
    is_alone = len(launched.kernels) == 1 and not launched.autotunes
    if is_alone and (in_sweep or recipe.cases):
        # Another setting or case may launch a kernel of another name.
        return replace(recipe, tool=tool, kernel="*" if in_sweep else None)
    if not is_alone:
        for kernel in launched.kernels[:_LINES_LOGGED]:
            session.log.say(f"  {kernel.filter}  ({kernel_facts(kernel)})")
    chosen = _chosen(session, replace(recipe, tool=tool) if is_alone else recipe, launched)
    session.log.say(tr("Measuring {kernel} with {tool}.", kernel=chosen.kernel, tool=chosen.tool))
    if not in_sweep:
        projects.remember_recipe(chosen)
    return chosen


def _chosen(session: CollectSession, recipe: Recipe, launched: Launched) -> Recipe:
    names = [kernel.filter for kernel in launched.kernels]
    if not launched.is_plain:
        unclear = tr(
            "It is not clear which kernel is yours. Choose one with --kernel, or with ctrl+l in the form: "
            "{names}.",
            names=first_few(list(map(shlex.quote, names)), _NAMES_SAID),
        )
        raise KernelUnclear("application", unclear)
    recipe = replace(recipe, kernel=names[0])
    if launched.autotunes:
        return _with_every_setting(recipe)
    if launched.skipped:
        skips = (*recipe.options, f"{SKIP_FLAG}={launched.skipped}")
        recipe = replace(recipe, tool=recipe.tool or "msopprof", options=skips)
    return replace(recipe, tool=make_plan(recipe, session.host).tool)


def _with_every_setting(recipe: Recipe) -> Recipe:
    """Autotune tries each setting for a time, so no count of launches reaches the one that it keeps."""
    if recipe.tool or recipe.metrics or recipe.options or recipe.launches or recipe.warm_up is not None:
        unclear = tr(
            "{kernel} is autotuned, and its first launch is only a trial. Leave it one setting, or measure "
            "all with --tool msprof. --kernel {kernel} measures that trial.",
            kernel=recipe.kernel,
        )
        raise KernelUnclear("application", unclear)
    return replace(recipe, tool="msprof")


def with_kernel_of(earlier: Recipe | None, recipe: Recipe) -> Recipe:
    """A later trial of a sweep measures what an earlier one found."""
    if earlier is None:
        return recipe
    return replace(recipe, kernel=earlier.kernel, tool=earlier.tool, options=earlier.options)


def _launched(session: CollectSession, recipe: Recipe, folder: Path) -> Launched:
    """The first case stands for a batch."""
    launched = find_launched(session, read_cases(recipe)[0].recipe if recipe.cases else recipe, folder)
    with suppress(InputError):
        _LAST_LIST.write(recipe.folder, _LastList(_application(recipe), launched.kernels))
    return launched


def _application(recipe: Recipe) -> str:
    return hashlib.sha256(ascii(recipe.command).encode()).hexdigest()


def known_kernels(recipe: Recipe) -> tuple[LaunchedKernel, ...]:
    """What this application launched, if it is the last one that was listed in its folder. Nothing runs."""
    last = _LAST_LIST.read(os.path.abspath(os.path.expanduser(recipe.folder or os.curdir)))
    return last.kernels if last and last.application == _application(recipe) else ()


def kernel_facts(kernel: LaunchedKernel) -> str:
    facts = [trn("{count} launch", "{count} launches", kernel.launches)]
    if kernel.duration_us is not None:
        facts.append(microseconds(kernel.duration_us))
    if kernel.role is not None:
        facts.append(tr(ROLE_WORDS[kernel.role]))
    return ", ".join(facts)


def list_kernels(
    recipe: Recipe, *, log: Callable[[str], None] | None = None, monitor: Monitor = UNWATCHED
) -> list[tuple[str, ...]]:
    """Each with what `--kernel` takes, then what is known of it. An application is built and run for this."""
    target = recipe.command[0]
    is_build = "*" in target or os.path.isdir(os.path.join(recipe.folder or "", target))
    if recipe.tool or is_build:
        read_build = find_profiler(recipe.tool or "pypto").built_kernels
        if read_build:
            return [(each.name, each.source, each.problem or "") for each in read_build(recipe)]
    recipe, host = settle(recipe, None, monitor)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        secrets = Secrets([recipe], host.environment | recipe_environment(recipe, host))
        written = CollectLog(folder / "log", log, secrets.mask)
        session = CollectSession(host, written, monitor, lambda path: read_captures(path, use_cache=False))
        with hold_code([recipe.folder or ""], session.stage, monitor, alone=bool(recipe.build)) as held:
            session.project_locks = held
            session.start_clock(recipe.time_limit_s)
            session.build(recipe)
            kernels = _launched(session, recipe, folder).kernels
    if not kernels:
        raise CollectionError(tr("no kernel was seen on the AI cores; the profiler's log is above"))
    return [(kernel.filter, kernel_facts(kernel)) for kernel in kernels]
