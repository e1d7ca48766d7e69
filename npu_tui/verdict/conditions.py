"""Conditions on facts, and their three-valued logic: true, false, or None for unknown."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, Literal

import numpy as np
from msgspec import Struct

from npu_tui.model.language import tr
from npu_tui.verdict.facts import GIVEN, Facts
from npu_tui.verdict.vocabulary import PIPE_FACTS, canonical

_OPERATORS: dict[str, Callable[[float, float], bool]] = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
}
_VENDOR_OPERATORS = {
    "gt": ">", "gte": ">=", "lt": "<", "lte": "<=", "eq": "==", "gt_ratio": ">", "lt_ratio": "<",
}  # fmt: skip
_NUMBER = r"[-+]?\d+(?:\.\d+)?"
_COMPARISON = re.compile(rf"(\w+) *(>=|<=|==|>|<) *(?:({_NUMBER})|(?:({_NUMBER}) *\* *)?([^\W\d]\w*))")
_BUSIEST = re.compile(r"(\w+) is busiest")
_PIPE_OF = {name: pipe for pipe, name in PIPE_FACTS.items()}


class Test(Struct, frozen=True):
    """`fact OPERATOR number`, or `fact OPERATOR number * other`."""

    fact: str
    operator: str
    number: float
    other: str | None = None
    view: Literal["value", "max", "rank"] = "value"
    """`max` is the value on the core where it is highest; `rank` is 1 for the busiest pipe, else 0."""

    def measured(self, facts: Facts) -> float | None:
        value = facts.values.get(self.fact)
        if value is None or self.view == "value":
            return value
        if self.view == "rank":
            busiest = facts.values.get("busiest_pct")
            return None if busiest is None else float(value >= busiest)
        if facts.load is None or self.fact not in facts.rows or facts.sources[self.fact] == GIVEN:
            return value
        scale, rows = facts.rows[self.fact]
        return scale * float(np.nanmax(rows[facts.load.working]))

    def threshold(self, facts: Facts) -> float | None:
        if self.other is None:
            return self.number
        return self.number * facts.values[self.other] if self.other in facts.values else None

    def holds(self, facts: Facts) -> bool | None:
        # A verdict asks this hundreds of times, and nearly always of a plain value and a number.
        if self.other is None and self.view == "value":
            if (value := facts.values.get(self.fact)) is not None:
                return _OPERATORS[self.operator](value, self.number)
            return False if self.fact in facts.void else None
        value, threshold = self.measured(facts), self.threshold(facts)
        if value is not None and threshold is not None:
            return _OPERATORS[self.operator](value, threshold)
        if facts.void.isdisjoint(self.missing(facts)):
            return None
        return False

    def tests(self) -> Iterator[Test]:
        yield self

    def reasons(self, facts: Facts) -> Iterator[Test]:
        yield self

    def missing(self, facts: Facts) -> Iterator[str]:
        if self.fact not in facts.values:
            yield self.fact
        if self.other and self.other not in facts.values:
            yield self.other
        if self.view == "rank" and "busiest_pct" not in facts.values:
            yield "busiest_pct"


class Group(Struct, frozen=True):
    """`any` of its parts if `settled_by` is true, `all` of them if it is false."""

    settled_by: bool
    parts: tuple[Test | Group, ...]

    def holds(self, facts: Facts) -> bool | None:
        result: bool | None = not self.settled_by
        for part in self.parts:
            if (each := part.holds(facts)) is self.settled_by:
                return each
            if each is None:
                result = None
        return result

    def tests(self) -> Iterator[Test]:
        for part in self.parts:
            yield from part.tests()

    def reasons(self, facts: Facts) -> Iterator[Test]:
        """The tests that make it true."""
        for part in self.parts:
            if part.holds(facts):
                yield from part.reasons(facts)
                if self.settled_by:
                    return

    def missing(self, facts: Facts) -> Iterator[str]:
        """The facts that keep it unknown."""
        for part in self.parts:
            if part.holds(facts) is None:
                yield from part.missing(facts)


Condition = Test | Group


def parse_condition(written: Any) -> Condition:
    """From our `fact > 5` or the vendor's mapping, alone or under `all` and `any`. Raises ValueError."""
    if isinstance(written, str):
        return _from_text(written.strip())
    if isinstance(written, list):
        written = {"all": written}
    if not isinstance(written, dict):
        raise ValueError(tr("a condition is a comparison such as `mte2_pct > 80`, a list, `all:` or `any:`"))
    if "all" not in written and "any" not in written:
        return _from_mapping(written)
    (key, parts), *others = written.items()
    if others or not isinstance(parts, list) or not parts:
        raise ValueError(tr("`all` or `any` stands alone in its mapping, and takes a list of conditions"))
    return Group(key == "any", tuple(map(parse_condition, parts)))


@lru_cache(maxsize=1024)
def _from_text(text: str) -> Test:
    if match := _BUSIEST.fullmatch(text):
        return _checked(Test(canonical(match[1]), "==", 1, view="rank"))
    if not (match := _COMPARISON.fullmatch(text)):
        raise ValueError(
            tr("cannot read the condition {text}: write it like `mte2_pct > 80`", text=repr(text[:80]))
        )
    fact, sign, number, factor, other = match.groups()
    return Test(canonical(fact), sign, _number(float(number or factor or 1)), other and canonical(other))


def _from_mapping(written: dict[Any, Any]) -> Condition:
    fact, name, value = written.get("metric"), str(written.get("op")), written.get("value")
    if not isinstance(fact, str):
        raise ValueError(tr("a condition lacks `metric`"))
    view = {"mean": "value"}.get(aggregate := str(written.get("agg", "mean")), aggregate)
    if view not in ("value", "max", "rank"):
        raise ValueError(tr("unknown agg {name}: use mean, max, value or rank", name=repr(aggregate[:40])))

    def test(sign: str, number: Any, other: str | None = None) -> Test:
        return _checked(Test(canonical(fact), sign, _number(number), other, view))  # type: ignore[arg-type]

    if name == "between":
        if not isinstance(value, list) or len(value) != 2 or _number(value[0]) > _number(value[1]):
            raise ValueError(tr("`between` takes [low, high], in that order"))
        return Group(False, (test(">=", value[0]), test("<=", value[1])))
    if name not in _VENDOR_OPERATORS:
        raise ValueError(
            tr(
                "unknown op {name}: use {known} or between",
                name=repr(name[:40]),
                known=", ".join(_VENDOR_OPERATORS),
            )
        )
    if isinstance(value, dict):
        return test(_VENDOR_OPERATORS[name], value.get("factor", 1), canonical(str(value.get("metric"))))
    return test(_VENDOR_OPERATORS[name], value)


def _number(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not -1e300 < value < 1e300:
        raise ValueError(tr("the threshold {text} is not a finite number", text=repr(str(value)[:40])))
    return float(value)


def _checked(test: Test) -> Test:
    if test.view == "rank" and test.fact not in _PIPE_OF:
        raise ValueError(tr("{fact} is no pipe, so it cannot be the busiest", fact=test.fact))
    return test
