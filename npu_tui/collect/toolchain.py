"""Finding CANN, its profilers, the NPUs and the simulator's SoCs."""

import os
import platform
import re
import shutil
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from npu_tui.collect.host import Host, Installed
from npu_tui.collect.process import probe
from npu_tui.collect.profilers import PROFILERS
from npu_tui.collect.profilers.profiler import Profiler
from npu_tui.model.chips import FAMILIES, Chip, device_chip
from npu_tui.model.language import tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.text import natural_key

INSTALL_ROOTS = ("/usr/local/Ascend", "~/Ascend", "/opt/Ascend")
DEVICE_FOLDER = Path("/dev")
_UNDER_ROOT = ("cann", "ascend-toolkit", "ascend-toolkit/latest", ".")
_TOOL_FOLDERS = ("bin", "tools/profiler/bin", "tools/msopprof/bin", "tools/msopt/bin")
_SIMULATOR_FOLDERS = ("tools/simulator", "simulator", "*-linux/simulator")

_MARKER = b"\0npu-tui-environment\0"
# The path is an argument, never part of the script, and `set --` keeps it from the sourced file. No `set -u`:
# set_env.sh reads unset variables.
_SOURCE = (
    r'script=$1; set --; source "$script" >/dev/null 2>&1; set +ex; printf "\0npu-tui-environment\0"; env -0'
)
_SHELL_VARIABLES = ("_", "SHLVL", "PWD", "OLDPWD")
_SMI_CHIP = re.compile(r"^\|\s*\d+[ |]+([\w-]*[A-Za-z][\w-]*)\s*\|\s*[A-Za-z]+\s*\|", re.MULTILINE)
"""Id, name and health. From npu-smi 25.6 the id has a cell of its own."""
_NO_WORKER = re.compile("Cannot find msopprof|does not exist or permission denied|is soft link")


def inspect(user: Mapping[str, str], monitor: Monitor = UNWATCHED) -> Host:
    problems: list[str] = []
    on_path = _profiler_on_path(user)
    set_env = _find_set_env(user, on_path, problems)
    sourced = _cann_environment(set_env, user, bool(on_path), problems, monitor) if set_env else None
    environment = sourced or dict(user)
    home = environment.get("ASCEND_HOME_PATH") or environment.get("ASCEND_TOOLKIT_HOME") or None
    folders = [os.path.join(home, folder) for folder in _TOOL_FOLDERS] if home else []
    search = os.pathsep.join(filter(None, (environment.get("PATH"), *folders)))

    with ThreadPoolExecutor(len(PROFILERS) + 1) as pool:
        npus = pool.submit(_find_npus, environment, problems, monitor)
        found = pool.map(lambda one: _find_tool(one, search, environment, monitor), PROFILERS.values())
        tools = {name: tool for name, tool in zip(PROFILERS, found, strict=True) if tool}
    devices, chip = npus.result()
    return Host(
        environment=environment,
        set_env=set_env,
        sourced=sourced is not None,
        cann_home=home,
        cann_version=_cann_version(Path(home)) if home else None,
        tools=tools,
        devices=devices,
        chip=chip,
        simulator_socs=_simulator_socs(Path(home)) if home else (),
        machine=platform.machine(),
        problems=tuple(problems),
    )


def _profiler_on_path(user: Mapping[str, str]) -> str | None:
    installed = [profiler for profiler in PROFILERS.values() if not profiler.find_script]
    for profiler in installed:
        for program in profiler.programs:
            if found := shutil.which(program[0], path=user.get("PATH")):
                return found
    return None


def _cann_environment(
    set_env: str, user: Mapping[str, str], on_path: bool, problems: list[str], monitor: Monitor
) -> dict[str, str] | None:
    """None where the user's own environment is complete, or the script fails."""
    only_python_is_missing = on_path and not user.get("CANN_SET_ENV")
    if only_python_is_missing and _has_cann_python(set_env, user):
        return None
    sourced = _source(set_env, user, monitor)
    if sourced is None:
        problems.append(tr("Sourcing {script} failed: it exits, or does not end.", script=set_env))
    elif only_python_is_missing:
        # As after `PYTHONPATH= npu-tui`. What the user has set, such as the order of PATH, stays.
        return sourced | {name: value for name, value in user.items() if value and name != "PYTHONPATH"}
    return sourced


def _has_cann_python(set_env: str, user: Mapping[str, str]) -> bool:
    roots = [
        os.path.realpath(each) for each in (os.path.dirname(set_env), user.get("ASCEND_HOME_PATH")) if each
    ]
    entries = [Path(os.path.realpath(each)) for each in user.get("PYTHONPATH", "").split(os.pathsep) if each]
    return any(entry.is_relative_to(root) for entry in entries for root in roots)


def _set_env_candidates(user: Mapping[str, str], profiler: str | None) -> Iterator[str]:
    if home := user.get("ASCEND_HOME_PATH"):
        yield from (os.path.join(home, folder, "set_env.sh") for folder in (".", ".."))
    if profiler:  # At most in `tools/profiler/bin` of its own CANN.
        yield from (str(folder / "set_env.sh") for folder in Path(profiler).parents[1:4] if _is_cann(folder))
    for root in INSTALL_ROOTS:
        yield from (os.path.join(os.path.expanduser(root), folder, "set_env.sh") for folder in _UNDER_ROOT)


def _is_cann(folder: Path) -> bool:
    return any((folder / name).is_dir() for name in ("opp", "compiler", "python/site-packages"))


def _find_set_env(user: Mapping[str, str], profiler: str | None, problems: list[str]) -> str | None:
    if chosen := user.get("CANN_SET_ENV"):
        if os.path.isfile(chosen):
            return os.path.abspath(chosen)
        # Another CANN in its place would measure with a release that the user did not ask for.
        problems.append(tr("CANN_SET_ENV names {path}, which is not a file.", path=chosen))
        return None
    return next(
        (os.path.abspath(path) for path in _set_env_candidates(user, profiler) if os.path.isfile(path)), None
    )


def _source(script: str, user: Mapping[str, str], monitor: Monitor) -> dict[str, str] | None:
    succeeded, output = probe(("bash", "--noprofile", "--norc", "-c", _SOURCE, "bash", script), user, monitor)
    _, marker, listing = output.rpartition(_MARKER)
    if not (succeeded and marker):
        return None
    # What follows the last NUL is noise, such as an exit trap's.
    entries = (os.fsdecode(entry).partition("=") for entry in listing.split(b"\0")[:-1])
    environment = {name: value for name, _, value in entries if name and name not in _SHELL_VARIABLES}
    for name in ("LD_LIBRARY_PATH", "PYTHONPATH"):
        if name in environment and not user.get(name):
            # `X=new:$X` with X unset leaves an empty element, which would mean the current folder.
            environment[name] = environment[name].strip(os.pathsep)
    return environment


def _find_tool(
    profiler: Profiler, search: str, environment: Mapping[str, str], monitor: Monitor
) -> Installed | None:
    def answer(*argv: str) -> str:
        return probe(argv, environment, monitor)[1].decode(errors="replace")

    if profiler.find_script:
        script = profiler.find_script(environment)
        return Installed(("python3", script)) if script else None
    for name, *words in profiler.programs:
        if not (path := shutil.which(name, path=search)):
            continue
        program = (os.path.abspath(path), *words)
        text = answer(*program, "--help")
        if _NO_WORKER.search(text):
            continue
        version = (
            re.search(r"\d+\.\d+\.[\w.-]+", answer(*program, "--version")) if "--version" in text else None
        )
        metrics = ""
        if profiler.metrics_flag and profiler.metrics_flag in text:
            metrics = answer(*program, profiler.metrics_flag)
        return Installed(program, text, version[0] if version else None, metrics)
    return None


def _find_npus(
    environment: Mapping[str, str], problems: list[str], monitor: Monitor
) -> tuple[tuple[int, ...], Chip | None]:
    nodes = (re.fullmatch(r"davinci(\d+)", path.name) for path in DEVICE_FOLDER.glob("davinci*"))
    devices = tuple(sorted(int(node[1]) for node in nodes if node))
    names: list[str] = []
    if smi := shutil.which("npu-smi", path=environment.get("PATH", "") + os.pathsep + "/usr/local/bin"):
        succeeded, output = probe((smi, "info"), environment, monitor)
        text = output.decode(errors="replace")
        if succeeded:
            names = _SMI_CHIP.findall(text)
            devices = devices or tuple(range(len(names) or 1))
        else:
            said = " ".join(text.split())[:200] or tr("no output")
            problems.append(tr("`npu-smi info` failed: {output}", output=said))
    chip = _named_chip(names[0]) if names else None
    if devices and (chip is None or chip.cube_cores is None):
        # npu-smi prints no variant for an A3 or an Ascend950, and CANN's Python knows it.
        answer = probe(("python3", "-c", "import acl; print(acl.get_soc_name())"), environment, monitor)[1]
        if full := re.search(r"^Ascend[\w-]+$", answer.decode(errors="replace"), re.MULTILINE):
            chip = _named_chip(full[0]) or chip
    return devices, chip


def _named_chip(name: str) -> Chip | None:
    if name == "Ascend910":
        return FAMILIES["a3"]
    chip = device_chip(name)
    # Anywhere else, a bare Ascend910B means the A2 family, so a first-generation chip goes without its name.
    return FAMILIES["910a"] if chip and chip.family == "910a" else chip


def _cann_version(home: Path) -> str | None:
    with suppress(OSError):
        text = (home / "compiler" / "version.info").read_text(errors="replace")
        if version := re.search(r"^Version=(\S+)", text, re.MULTILINE):
            return version[1]
    return None


def _simulator_socs(home: Path) -> tuple[str, ...]:
    names = set()
    for folder in _SIMULATOR_FOLDERS:
        with suppress(OSError):
            names |= {path.parent.parent.name for path in home.glob(f"{folder}/*/lib/libruntime_camodel.so")}
    return tuple(sorted(names, key=natural_key))
