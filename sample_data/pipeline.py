"""The timing model: a scalar unit that issues in program order to in-order pipes, which meet at flags."""

import random
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import Literal, NamedTuple

QUEUE_DEPTH = 16
"""The scalar unit stalls while the pipe that it issues to holds this many unfinished instructions."""

_JITTER = 0.04
_CORE_SPREAD = 0.01
_LATEST_START_CYCLES = 120


class Flag(NamedTuple):
    source: str
    target: str
    number: int
    cross_core: bool = False


@dataclass(frozen=True, eq=False)
class Instruction:
    pipe: str
    opcode: str
    cycles: float = 1
    role: Literal["work", "set", "wait"] = "work"
    flag: Flag | None = None
    traffic: tuple[tuple[str, int], ...] = ()
    """Bytes moved, by edge."""
    detail: str = ""
    """`{address}` stands for a register that advances each time the instruction runs."""
    stack: tuple[str, ...] = ()
    """`file:line` frames, innermost first."""
    pc: int = 0


class Event(NamedTuple):
    """One execution of an instruction, in cycles."""

    instruction: Instruction
    start: int
    end: int
    link: int = -1
    """Shared by a set and the wait that it releases."""


def set_flag(flag: Flag, stack: tuple[str, ...] = ()) -> Instruction:
    opcode = "SET_INTRA_BLOCK" if flag.cross_core else "SET_FLAG"
    return Instruction(flag.source, opcode, role="set", flag=flag, stack=stack)


def wait_flag(flag: Flag, stack: tuple[str, ...] = ()) -> Instruction:
    opcode = "WAIT_INTRA_BLOCK" if flag.cross_core else "WAIT_FLAG"
    return Instruction(flag.target, opcode, role="wait", flag=flag, stack=stack)


def assemble(pc: int, *instructions: Instruction) -> list[Instruction]:
    """The instructions at consecutive addresses from `pc`."""
    return [replace(instruction, pc=pc + 4 * index) for index, instruction in enumerate(instructions)]


class Machine:
    """Runs one core after another. A flag must be set, in that order, before it is waited for."""

    def __init__(self, seed: int = 0, speed: Mapping[str, float] | None = None) -> None:
        self._seed = seed
        self._speed = speed or {}
        self._raised: dict[Flag | None, deque[Event]] = defaultdict(deque)
        self._links = count()

    def execute(self, core: str, program: Iterable[Instruction]) -> Iterator[Event]:
        """The events of one core, in program order."""
        # `random()` is the one method whose sequence Python promises to keep. It is drawn once per work
        # instruction, so a run with a faster pipe has the same jitter.
        draw = random.Random(f"{self._seed}/{core}").random
        issue = int(draw() * _LATEST_START_CYCLES)
        pace = 1 + _CORE_SPREAD * (2 * draw() - 1)
        ends: dict[str, deque[int]] = defaultdict(lambda: deque([0] * QUEUE_DEPTH, QUEUE_DEPTH))
        for instruction in program:
            queue = ends[instruction.pipe]
            issue = max(issue, queue[0])
            start = max(issue, queue[-1])
            if instruction.role == "work":
                cycles = instruction.cycles * pace * (1 + _JITTER * (2 * draw() - 1))
                cycles /= self._speed.get(instruction.pipe, 1)
                event = Event(instruction, start, start + max(1, round(cycles)))
            elif instruction.role == "set":
                event = Event(instruction, start, start + 1, next(self._links))
                self._raised[instruction.flag].append(event)
            else:
                release = self._raised[instruction.flag].popleft()
                event = Event(instruction, start, max(start, release.end), release.link)
            queue.append(event.end)
            issue = event.end if instruction.pipe == "SCALAR" else issue + 1
            yield event
