"""What one run of the benchmark has measured."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

import click
import msgspec

from benchmarks.processes import MeasurementError


class Key(NamedTuple):
    subject: str
    """The input, such as `1M rich`."""
    measure: str
    unit: str


class Results:
    def __init__(self) -> None:
        self.samples: dict[Key, list[float]] = defaultdict(list)
        self.failures: dict[str, str] = {}

    def add(self, subject: object, measure: str, unit: str, value: float) -> None:
        self.samples[Key(str(subject), measure, unit)].append(value)

    def save(self, path: Path) -> None:
        path.write_bytes(msgspec.json.encode(list(self.samples.items())))

    def add_saved(self, path: Path) -> None:
        for key, values in msgspec.json.decode(path.read_bytes(), type=list[tuple[Key, list[float]]]):
            self.samples[key] += values

    def median(self, key: Key) -> float | None:
        values = self.samples.get(key)
        return median(values) if values else None

    @contextmanager
    def attempt(self, subject: object, measure: str) -> Iterator[None]:
        """A failure is reported with the results, and the other measurements go on."""
        click.echo(f"{subject}: {measure}", err=True)
        try:
            yield
        except MeasurementError as error:
            self.failures[f"{subject}, {measure}"] = str(error)
