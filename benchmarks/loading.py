"""How long `report` takes on an input, beside the programs that only load it."""

import sys
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

from benchmarks.inputs import SHAPES, Input
from benchmarks.processes import fresh_home, measure_command
from benchmarks.results import Results

NPU_TUI = (sys.executable, "-m", "npu_tui")
BASELINES = {
    "json.load": (
        "import json, pathlib, sys\n"
        "path = pathlib.Path(sys.argv[1])\n"
        "json.load(open(next(path.rglob('trace_view.json'), path), encoding='utf-8'))"
    ),
    "polars": "import polars, sys; polars.read_csv(sys.argv[1])",
    "pysimdjson": "import simdjson, sys; simdjson.Parser().load(sys.argv[1])",
    "csv": (
        "import csv, pathlib, sys\n"
        "for path in pathlib.Path(sys.argv[1]).rglob('*.csv'):\n"
        "    with path.open(newline='') as file: list(csv.reader(file))"
    ),
    "imports": "import numpy, msgspec",
}
"""Python programs, which are given the input's path."""
_TOO_BIG_FOR_PEERS = ("10M", "1500M")
"""json.load then needs 7 GB or more, and Perfetto's WASM engine stops at 4."""


def measure_loading(results: Results, source: Input, folder: Path, perfetto: Sequence[str]) -> None:
    """One run of each program, so that repeated runs take turns and share the machine's moods."""
    path = str(source.prepare(folder))

    def measure(name: str, command: Sequence[str], environment: Mapping[str, str] | None = None) -> None:
        with results.attempt(source, name):
            cost = measure_command(command, environment)
            results.add(source, name, "s", cost.wall_s)
            results.add(source, name, "MB", cost.peak_mb)

    baselines = SHAPES[source.shape].baselines
    with fresh_home(folder) as environment:
        measure("cold report", [*NPU_TUI, "report", path], environment)
        if "json.load" in baselines:
            measure("cached report", [*NPU_TUI, "report", path], environment)
    with fresh_home(folder) as environment:
        measure("cold JSON report", [*NPU_TUI, "report", path, "--format", "json"], environment)
    commands = {name: [sys.executable, "-c", program] for name, program in BASELINES.items()}
    if perfetto:
        commands["Perfetto"] = list(perfetto)
    if not find_spec("simdjson"):
        del commands["pysimdjson"]
    for name in () if source.size in _TOO_BIG_FOR_PEERS else baselines:
        if name in commands:
            measure(name, [*commands[name], path])
