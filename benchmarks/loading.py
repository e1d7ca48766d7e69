"""How long `report` takes on a file, beside the programs that only load it."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchmarks.inputs import Input
from benchmarks.processes import fresh_home, measure_command
from benchmarks.results import Results

NPU_TUI = (sys.executable, "-m", "npu_tui")
_JSON_LOAD = (sys.executable, "-c", "import json, sys; json.load(open(sys.argv[1], encoding='utf-8'))")


def measure_loading(results: Results, source: Input, folder: Path, perfetto: Sequence[str]) -> None:
    """One run of each program, so that repeated runs take turns and share the machine's moods."""
    path = str(source.prepare(folder))

    def measure(name: str, command: Sequence[str], environment: Mapping[str, str] | None = None) -> None:
        with results.attempt(source, name):
            cost = measure_command(command, environment)
            results.add(source, name, "s", cost.wall_s)
            results.add(source, name, "MB", cost.peak_mb)

    is_trace = source.shape != "op_summary"
    with fresh_home(folder) as environment:
        measure("cold report", [*NPU_TUI, "report", path], environment)
        if is_trace:
            measure("cached report", [*NPU_TUI, "report", path], environment)
    with fresh_home(folder) as environment:
        measure("cold JSON report", [*NPU_TUI, "report", path, "--format", "json"], environment)
    # At ten million events json.load needs over 10 GB, and Perfetto's WASM engine stops at 4.
    if is_trace and source.size != "10M":
        measure("json.load", [*_JSON_LOAD, path])
        if perfetto:
            measure("Perfetto", [*perfetto, path])
