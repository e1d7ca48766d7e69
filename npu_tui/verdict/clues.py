"""Evidence that moves a lever up or down the list. clues.yaml describes the keys."""

import math
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from npu_tui.model.shipped_yaml import load_shipped
from npu_tui.verdict.advice import remedy_of
from npu_tui.verdict.conditions import parse_condition
from npu_tui.verdict.facts import Facts


class Clue(Struct, forbid_unknown_fields=True, kw_only=True):
    levers: dict[str, float]
    fact: str | None = None
    start: float = field(name="from", default=0)
    full: float = field(name="to", default=0)
    causes: tuple[str, ...] = ()
    when: Any = None
    unless: Any = None
    text: str = ""

    def strength(self, facts: Facts) -> float:
        """From 0 to 1."""
        if self.fact and self.fact not in facts.values:
            return 0
        if (self.when and not self.when.holds(facts)) or (self.unless and self.unless.holds(facts)):
            return 0
        if self.fact is None:
            return 1
        low, high = sorted((self.start, self.full))
        value = min(max(facts.values[self.fact], low), high)
        return math.log(value / self.start) / math.log(self.full / self.start)


@cache
def clues() -> list[Clue]:
    found = msgspec.convert(load_shipped(Path(__file__).parent / "clues.yaml"), list[Clue])
    for clue in found:
        clue.when = clue.when and parse_condition(clue.when)
        clue.unless = clue.unless and parse_condition(clue.unless)
    return found


@cache
def clues_on(remedy: str, cause: str) -> list[tuple[Clue, float]]:
    """Those that bear on a remedy for this cause, each with its factor at full strength."""
    found = []
    for clue in clues():
        if not clue.causes or cause in clue.causes:
            found += [(clue, factor) for name, factor in clue.levers.items() if remedy_of(name) == remedy]
    return found
