"""A rule's text with the measured values in it. Only `{name}` is replaced; nothing is evaluated."""

import re
from collections.abc import Iterable
from functools import lru_cache

from npu_tui.model.language import marked, tr
from npu_tui.model.text import printable
from npu_tui.model.units import UNKNOWN
from npu_tui.verdict.conditions import Test
from npu_tui.verdict.fact import Fact, unset
from npu_tui.verdict.facts import Facts
from npu_tui.verdict.result import Measurement
from npu_tui.verdict.vocabulary import FACTS, canonical

_PLACEHOLDER = re.compile(r"\{\{|\{([^{}]*)\}")
_SIDES = {"cube": marked("cube"), "vector": marked("vector")}
_UNNAMED = {
    "side": "AI",
    "busiest": marked("one pipe"),
    "top_worker": marked("one pipe"),
    "slowest": marked("one core"),
    "stall": marked("one reason"),
}


@lru_cache(maxsize=1024)
def placeholders(text: str) -> tuple[str, ...]:
    return tuple(canonical(match[1]) for match in _PLACEHOLDER.finditer(text) if match[1] is not None)


def can_fill(text: str, facts: Facts) -> bool:
    return all(name in facts.values or name in facts.words for name in placeholders(text))


def _fact(name: str) -> Fact:
    return FACTS.get(name) or Fact(name, "", "kernel", unset(name))


def fill(text: str, facts: Facts) -> str:
    """In the user's language, where the catalogue has the text."""
    template, names = _template(tr(text))
    return printable(template.format(*[_shown(name, facts) for name in names])).strip()


@lru_cache(maxsize=1024)
def _template(text: str) -> tuple[str, tuple[str, ...]]:
    """The text with `{}` for each placeholder and no other brace that `format` reads, and their names."""
    pieces, start = [], 0
    for match in _PLACEHOLDER.finditer(text):
        pieces.append(_doubled_braces(text[start : match.start()]))
        pieces.append("{{" if match[1] is None else "{}")
        start = match.end()
    return "".join(pieces) + _doubled_braces(text[start:]), placeholders(text)


def _doubled_braces(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _shown(name: str, facts: Facts) -> str:
    if name in facts.values:
        return _fact(name).show(facts.values[name])
    word = facts.words.get(name)
    if name == "side" and word in _SIDES:
        return tr(_SIDES[word])
    return word or tr(_UNNAMED.get(name, UNKNOWN))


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
            limits.append(tr("the busiest pipe") if measured else tr("not the busiest pipe"))
            continue
        value = measured
        # `80% (> 80%)` would read as a mistake.
        precise |= value != threshold and fact.show(value) == fact.show(threshold)
        limit = fact.show(threshold) if test.other else fact.with_unit(f"{threshold:g}")
        limits.append(f"{test.operator} {limit}")
    label = tr(fact.label)
    if any(test.view == "max" for test in passed):
        label = tr("{fact} on one core", fact=label)
    text = f"{label} {fact.show(value, precise=precise)} ({', '.join(dict.fromkeys(limits))})"
    return Measurement(name, value, facts.sources[name], printable(text))


def as_sentence(clause: str) -> str:
    return tr("{clause}.", clause=clause[:1].upper() + clause[1:].rstrip(".。"))
