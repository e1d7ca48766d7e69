"""A rule's text with the measured values in it. Only `{name}` is replaced; nothing is evaluated."""

import re
from collections.abc import Iterable

from npu_tui.model.text import printable
from npu_tui.model.units import UNKNOWN
from npu_tui.verdict.conditions import Test
from npu_tui.verdict.fact import Fact, unset
from npu_tui.verdict.facts import Facts
from npu_tui.verdict.result import Measurement
from npu_tui.verdict.vocabulary import FACTS, canonical

_PLACEHOLDER = re.compile(r"\{\{|\{([^{}]*)\}")
_UNNAMED = {
    "side": "AI",
    "busiest": "one pipe",
    "top_worker": "one pipe",
    "slowest": "one core",
    "stall": "one reason",
}


def placeholders(text: str) -> list[str]:
    return [canonical(match[1]) for match in _PLACEHOLDER.finditer(text) if match[1] is not None]


def _fact(name: str) -> Fact:
    return FACTS.get(name) or Fact(name, "", "kernel", unset(name))


def fill(text: str, facts: Facts) -> str:
    def value(match: re.Match[str]) -> str:
        if match[1] is None:
            return "{"
        name = canonical(match[1])
        if name in facts.values:
            return _fact(name).show(facts.values[name])
        return facts.words.get(name) or _UNNAMED.get(name, UNKNOWN)

    return printable(_PLACEHOLDER.sub(value, text)).strip()


def measurements(tests: Iterable[Test], facts: Facts) -> tuple[Measurement, ...]:
    """One per fact, with all the thresholds that it passed."""
    by_fact: dict[str, list[Test]] = {}
    for test in tests:
        by_fact.setdefault(test.fact, []).append(test)
    return tuple(_measurement(name, passed, facts) for name, passed in by_fact.items())


def _measurement(name: str, passed: list[Test], facts: Facts) -> Measurement:
    fact, value, limits, precise = _fact(name), facts.values[name], [], False
    for test in passed:
        measured, threshold = test.measured(facts) or 0, test.threshold(facts) or 0
        if test.view == "rank":
            limits.append("the busiest pipe" if measured else "not the busiest pipe")
            continue
        value = measured
        # `80% (> 80%)` would read as a mistake.
        precise |= value != threshold and fact.show(value) == fact.show(threshold)
        plain = f"{threshold:g}{'' if fact.unit in ('count', '') else ' ' * (len(fact.unit) > 1) + fact.unit}"
        limits.append(f"{test.operator} {fact.show(threshold) if test.other else plain}")
    label = fact.label + (" on one core" if any(test.view == "max" for test in passed) else "")
    text = f"{label} {fact.show(value, precise=precise)} ({', '.join(dict.fromkeys(limits))})"
    return Measurement(name, value, facts.sources[name], printable(text))
