"""What each part of a budget is made of, and how likely each lever is to remove it."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path

import msgspec
from msgspec import Struct

from npu_tui.model.shipped_yaml import load_shipped
from npu_tui.verdict.budget import leading_side, workers
from npu_tui.verdict.facts import Facts
from npu_tui.verdict.result import Budget, Part

COUNTS_FILE = Path(__file__).parent / "helped.yaml"
_REMEDIES_FILE = Path(__file__).parent / "remedies.yaml"
_OF_PIPE = {
    "MTE2": "loads",
    "MTE3": "stores",
    "VECTOR": "vector",
    "CUBE": "cube",
    "MTE1": "l1-to-l0",
    "FIXP": "fixpipe",
}
_ON_THE_CUBE_SIDE = {"loads": "cube-loads", "scalar": "cube-scalar", "unexplained": "cube-unexplained"}
_PIPE_CONTRAST = 4
"""Pipes share the busiest one's part by this power of their times, so that a close second counts too."""
REMOVABLE_WORK = 0.7
"""A wait can go entirely, but some of a pipe's work above the floor is needed."""
_LEAST_SHARE = 0.005
_PRIOR_WEIGHT = 4
"""The chances in remedies.yaml count as much as one step each by this many authors."""


class Tally(Struct, frozen=True, array_like=True):
    """How one lever did in the steps of one cause. A step weighs less the more steps its author has."""

    steps: int = 0
    """Those in which it was what helped."""
    weight: float = 0
    """Of those steps."""
    offered: float = 0
    """The weight of all steps in which it was open, times what the clues there made of its chance."""


class Counted(Struct, frozen=True, eq=False):
    steps: int
    """The measured tuning steps in which the cause was large."""
    levers: dict[str, Tally]


Counts = Mapping[str, Counted]


class Cause(Struct, frozen=True, eq=False):
    name: str
    """A key of remedies.yaml, or the id of a rule that names levers of its own."""
    part: Part | None
    """None for such a rule."""
    share: float
    """Of the kernel's time."""
    facts: Facts
    chances: Mapping[str, float]
    """By lever: how often it is the edit that helps."""
    pipe: str | None = None
    """Where it is one pipe's work."""


@cache
def remedies() -> dict[str, dict[str, float]]:
    return msgspec.convert(load_shipped(_REMEDIES_FILE), dict[str, dict[str, float]])


@cache
def shipped_counts() -> Counts:
    return msgspec.convert(load_shipped(COUNTS_FILE), dict[str, Counted])


def causes_of(
    budget: Budget | None, sides: Sequence[Facts], counts: Counts, also: Collection[Part] = ()
) -> list[Cause]:
    """The parts in `also` get a cause however small they are."""
    parts = budget.parts if budget else ()
    shares = dict.fromkeys(also, _LEAST_SHARE)
    shares |= {each.cause: (each.share + each.alone) / 2 for each in parts if each.alone >= _LEAST_SHARE}
    shares.pop("floor", None)
    lead, causes = leading_side(sides), []
    for part, share in shares.items():
        pieces: Iterable[tuple[str | None, float, Facts]]
        if part == "busiest-pipe":
            pieces = _by_pipe(sides)
        else:
            pieces = [("SCALAR" if part == "scalar" else None, 1.0, lead)]
        for pipe, fraction, facts in pieces:
            name = _OF_PIPE.get(pipe or "", str(part))
            own_name = _ON_THE_CUBE_SIDE.get(name, name) if facts.values.get("cube_side") else name
            chances = _chances(own_name, counts.get(own_name))
            causes.append(Cause(own_name, part, share * fraction, facts, chances, pipe))
    return causes


def _by_pipe(sides: Sequence[Facts]) -> Iterator[tuple[str, float, Facts]]:
    weights = []
    for facts in sides:
        for pipe, busy in workers(facts).items():
            if facts.on_path:
                # Work beside the critical path can shrink without any gain.
                busy = min(busy, facts.on_path.get(pipe, 0))
            weights.append((pipe, busy**_PIPE_CONTRAST, facts))
    total = sum(weight for _, weight, _ in weights)
    for pipe, weight, facts in weights:
        if weight > _LEAST_SHARE * total:
            yield pipe, REMOVABLE_WORK * weight / total, facts


@lru_cache(maxsize=64)
def _chances(name: str, counted: Counted | None) -> Mapping[str, float]:
    if counted is None:
        return remedies()[name]
    chances = {}
    for lever, judged in remedies()[name].items():
        tally = counted.levers.get(lever, Tally())
        chances[lever] = (tally.weight + _PRIOR_WEIGHT * judged) / (tally.offered + _PRIOR_WEIGHT)
    return chances
