"""How long a command takes on an input, beside the programs that only load it."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import click

from benchmarks.application_inputs import CHANGED_TABLE
from benchmarks.kernel_inputs import CAPTURE, SOURCES
from benchmarks.processes import fresh_home, measure_command
from benchmarks.results import Results
from benchmarks.rows import API, AS_JSON, CACHED, COLD, EARLIER, Trial

NPU_TUI = (sys.executable, "-m", "npu_tui")
_PROJECT = Path(__file__).resolve().parent.parent
_GATE_TRIPPED = 1
_JSON_LOAD = "import json, sys; json.load(open(sys.argv[1], encoding='utf-8'))"
_SIMDJSON = "import simdjson, sys; simdjson.Parser().load(sys.argv[1])"
_API = "import sys, npu_tui.api; npu_tui.api.report(sys.argv[1])"
_POLARS = "import polars, sys; polars.read_csv(sys.argv[1])"
_CSV = """
import csv, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob('*.csv'):
    with path.open(newline='') as file: list(csv.reader(file))
"""

Command = Sequence[str | Path]


class Peers(NamedTuple):
    """The programs that the command line brings."""

    perfetto: Sequence[str] = ()
    earlier: Path | None = None
    """A folder with another version of the package."""


def _python(program: str, *arguments: Path) -> Command:
    return (sys.executable, "-c", program, *arguments)


def _report(path: Path, *options: str | Path) -> Command:
    return (*NPU_TUI, "report", path, *options)


def _trace(path: Path) -> Path:
    return next(path.rglob("trace_view.json"), path)


def _compare(path: Path) -> Command:
    return (*NPU_TUI, "compare", path, path.with_name(CHANGED_TABLE))


PROGRAMS: dict[str, Callable[[Path], Command]] = {
    COLD: _report,
    CACHED: _report,
    EARLIER: _report,
    AS_JSON: lambda path: _report(path, "--format", "json"),
    # A gate that holds has to look at every kernel. One that fails stops at the first finding.
    "--fail-on": lambda path: _report(path, "--fail-on", "critical"),
    "compare": _compare,
    "compare as JSON": lambda path: (*_compare(path), "--format", "json"),
    API: lambda path: _python(_API, path),
    "results": lambda path: (*NPU_TUI, "results", *sorted(filter(Path.is_dir, path.iterdir()))),
    "without --source": lambda path: _report(path / CAPTURE),
    "with --source": lambda path: _report(path / CAPTURE, "--source", path / SOURCES),
    "sweep": lambda path: (sys.executable, "-m", "benchmarks.sweep", path),
    "json.load": lambda path: _python(_JSON_LOAD, _trace(path)),
    "pysimdjson": lambda path: _python(_SIMDJSON, _trace(path)),
    "Perfetto": lambda path: (_trace(path),),
    "polars": lambda path: _python(_POLARS, path),
    "csv": lambda path: _python(_CSV, path),
    "imports": lambda path: _python("import numpy, msgspec"),
}
"""Each makes its command from the input's path."""


def earlier_version(named: str, folder: Path) -> Path:
    """The folder that is named, or a copy of that git revision. Its bytecode is compiled, as ours is."""
    version = Path(named).resolve()
    if not (version / "npu_tui").is_dir():
        version = folder / "versions" / _git("rev-parse", "--verify", f"{named}^{{commit}}").decode().strip()
        version.mkdir(parents=True, exist_ok=True)
        subprocess.run(["tar", "-x", "-C", version], input=_git("archive", version.name), check=True)
    subprocess.run([sys.executable, "-m", "compileall", "-q", version / "npu_tui"], check=True)
    return version


def _git(*arguments: str) -> bytes:
    git = subprocess.run(["git", *arguments], cwd=_PROJECT, capture_output=True, check=False)
    if git.returncode:
        raise click.UsageError("--earlier is neither a folder that holds npu_tui nor a git revision")
    return git.stdout


def measure_trial(results: Results, trial: Trial, folder: Path, peers: Peers) -> None:
    """One run of each program, so that repeated runs take turns and share the machine's moods."""
    source = trial.source
    path = source.prepare(folder)
    is_there = {"Perfetto": peers.perfetto, EARLIER: peers.earlier, "pysimdjson": find_spec("simdjson")}
    with ExitStack() as homes:
        for name in filter(lambda name: is_there.get(name, True), trial.programs):
            if name != CACHED:
                environment = homes.enter_context(fresh_home(folder))
            command = list(map(str, PROGRAMS[name](path)))
            if name == "Perfetto":
                command[:0] = peers.perfetto
            version = peers.earlier if name == EARLIER else _PROJECT
            with results.attempt(source, name), tempfile.TemporaryDirectory() as empty:
                # A report looks for a kernel's source in the working folder.
                cost = measure_command(
                    command,
                    {**environment, "PYTHONPATH": str(version)},
                    folder=Path(empty),
                    also_fine=_GATE_TRIPPED if name == "--fail-on" else 0,
                )
                results.add(source, name, "s", cost.wall_s)
                results.add(source, name, "s of CPU", cost.processor_s)
                results.add(source, name, "MB", cost.peak_mb)
