"""The envelope and the times that every trace written here shares."""

import json
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

_BATCH = 4096


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def microseconds(start: int, end: int, clock_mhz: int) -> tuple[float, float, float]:
    """Start, duration and end of a span of cycles, in whole picoseconds so that neighbours still touch."""
    start_ps, end_ps = start * 1_000_000 // clock_mhz, end * 1_000_000 // clock_mhz
    return start_ps / 1e6, (end_ps - start_ps) / 1e6, end_ps / 1e6


def write_trace(path: Path, records: Iterable[str], schema_version: int = 1) -> None:
    """Write events that are already JSON, on one line as the profilers do, without holding them all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    remaining, separator = iter(records), ""
    with path.open("w", encoding="ascii") as file:
        file.write(f'{{"displayTimeUnit":"ns","profilingType":"op","schemaVersion":{schema_version},')
        file.write('"traceEvents":[')
        while batch := ",".join(islice(remaining, _BATCH)):
            file.write(separator + batch)
            separator = ","
        file.write("]}\n")
