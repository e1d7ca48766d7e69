"""Runs a kernel of the model on the cores of a chip."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

from npu_tui.model.chips import Chip, parse_soc
from npu_tui.model.pipes import Side
from sample_data import add, matmul
from sample_data.pipeline import Event, Instruction, Machine

KERNELS: dict[str, tuple[str, Callable[[Chip, int, int], dict[str, Iterator[Instruction]]]]] = {
    "add": ("vector", add.programs),
    "matmul": ("mix", matmul.programs),
    "matmul-large-tiles": ("mix", partial(matmul.programs, tile=matmul.LARGE_TILE)),
}
LAUNCH_US = 0.9
"""What a task takes beyond its slowest core."""


class Seat(NamedTuple):
    """Where a program runs: as the CSVs say it, and as the traces do."""

    block: int
    sub_block: str
    group: int
    unit: str

    @property
    def name(self) -> str:
        return f"core{self.group}.{self.unit}"

    @property
    def side(self) -> Side:
        return "cube" if self.sub_block == "cube0" else "vector"


Stream = tuple[Seat, Iterable[Event]]


@dataclass(frozen=True)
class Core:
    seat: Seat
    events: tuple[Event, ...]

    @cached_property
    def work(self) -> list[Event]:
        return [event for event in self.events if event.instruction.role == "work"]

    @cached_property
    def cycles(self) -> int:
        return max(event.end for event in self.events) - self.events[0].start

    @cached_property
    def busy(self) -> Counter[str]:
        """Cycles by pipe."""
        return _totals((event.instruction.pipe, event.end - event.start) for event in self.work)

    @cached_property
    def waited(self) -> Counter[str]:
        """Cycles by pipe."""
        waits = (event for event in self.events if event.instruction.role == "wait")
        return _totals((event.instruction.pipe, event.end - event.start) for event in waits)

    @cached_property
    def issued(self) -> Counter[str]:
        """Work instructions by pipe."""
        return Counter(event.instruction.pipe for event in self.work)

    @cached_property
    def traffic(self) -> Counter[str]:
        """Bytes by edge."""
        return _totals(moved for event in self.work for moved in event.instruction.traffic)


def _totals(amounts: Iterable[tuple[str, int]]) -> Counter[str]:
    totals: Counter[str] = Counter()
    for key, amount in amounts:
        totals[key] += amount
    return totals


@dataclass(frozen=True)
class Run:
    kind: str
    """`vector` or `mix`."""
    chip: Chip
    cores: tuple[Core, ...]

    @property
    def clock_mhz(self) -> int:
        return int(self.chip.clock_mhz or 0)

    @property
    def blocks(self) -> int:
        return self.cores[-1].seat.block + 1

    @property
    def streams(self) -> list[Stream]:
        return [(core.seat, core.events) for core in self.cores]

    @cached_property
    def span_cycles(self) -> int:
        """From the first work on any core to the last."""
        work = [event for core in self.cores for event in core.work]
        return max(event.end for event in work) - min(event.start for event in work)

    @property
    def span_us(self) -> float:
        return self.span_cycles / self.clock_mhz

    @property
    def duration_us(self) -> float:
        """What a profiler on board would give as the task's duration."""
        return round(self.span_us + LAUNCH_US, 3)


def _seat(kind: str, block: int, sub_block: str) -> Seat:
    if kind == "vector":
        return Seat(block, sub_block, block // 2, f"veccore{block % 2}")
    return Seat(block, sub_block, block, "cubecore0" if sub_block == "cube0" else f"veccore{sub_block[-1]}")


def stream(
    kernel: str, chip: Chip, buffers: int, iterations: Sequence[int], machine: Machine
) -> Iterator[Stream]:
    """Each core's events, made as they are read. Read one core to its end before the next."""
    kind, programs = KERNELS[kernel]
    for block, count in enumerate(iterations):
        for sub_block, program in programs(chip, buffers, count).items():
            seat = _seat(kind, block, sub_block)
            yield seat, machine.execute(seat.name, program)


def simulate(
    kernel: str = "add",
    *,
    buffers: int = 1,
    iterations: int | Sequence[int] = 20,
    cores: int = 1,
    seed: int = 0,
    speed: Mapping[str, float] | None = None,
    soc: str = "Ascend950PR_957b",
) -> Run:
    """Run one of `KERNELS` on `cores` blocks, or on one block per entry if `iterations` is a sequence.

    `speed={"MTE2": 2.0}` makes that pipe's work twice as fast and leaves every other draw as it was.
    """
    chip = parse_soc(soc)
    counts = [iterations] * cores if isinstance(iterations, int) else iterations
    streams = stream(kernel, chip, buffers, counts, Machine(seed, speed))
    return Run(KERNELS[kernel][0], chip, tuple(Core(seat, tuple(events)) for seat, events in streams))
