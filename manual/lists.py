"""docs/lists.md: every key, rule, fact and lever."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from npu_tui.ui.keys import KEYS
from npu_tui.verdict.advice import levers
from npu_tui.verdict.conditions import Condition, Test
from npu_tui.verdict.packs import built_in_rules
from npu_tui.verdict.rules import Rule
from npu_tui.verdict.vocabulary import ALIASES, FACTS, WORDS

PAGE = Path(__file__).resolve().parent.parent / "docs" / "lists.md"
_COLUMNS = 120
_MOST_COMPARISONS = 3
_LISTED_IN_FULL = ("Timeline", "Anywhere")
"""Elsewhere the routine keys are the usual ones."""
_FACT_HEADINGS = {"side": "Of one side", "kernel": "Of a kernel", "run": "Of a whole run"}


def page_text() -> str:
    parts = [
        "# Keys, rules, facts and levers",
        "`make manual` writes this page from the program's tables. Do not edit it.",
        *_keys(),
        *_rules(),
        *_facts(),
        *_levers(),
    ]
    return "\n\n".join(parts) + "\n"


def _keys() -> Iterator[str]:
    yield "## Keys"
    yield "In lists and panes, the arrows, `h` `j` `k` `l`, PageUp, PageDown, `g` and `G` move."
    for scope, keys in KEYS.items():
        listed = [key for key in keys if scope in _LISTED_IN_FULL or not key.routine]
        if listed:
            yield _lines([f"**{scope}**", *(f"{_names(key.keys.split())}: {key.help}" for key in listed)])


def _rules() -> Iterator[str]:
    yield "## Rules"
    yield "Longer conditions, exceptions and ceilings are in `npu_tui/verdict/packs/`."
    rules = built_in_rules().rules
    yield _lines(_rule(rule) for rule in rules if not rule.fallback)
    of_budget = [rule.id for rule in rules if rule.fallback]
    yield _wrapped(f"For a part of the budget that no other rule explains: {_names(of_budget)}.")


def _rule(rule: Rule) -> str:
    if len(list(rule.when.tests())) > _MOST_COMPARISONS:
        return f"`{rule.id}`: {rule.title}"
    return f"`{rule.id}`: {rule.title} ({_condition(rule.when)})"


def _condition(condition: Condition, nested: bool = False) -> str:
    if isinstance(condition, Test):
        return f"`{_comparison(condition)}`"
    joint = " or " if condition.settled_by else " and "
    text = joint.join(_condition(part, nested=True) for part in condition.parts)
    return f"({text})" if nested else text


def _comparison(test: Test) -> str:
    if test.view == "rank":
        return f"{test.fact} is busiest"
    if test.other is None:
        return f"{test.fact}{test.operator}{test.number:g}"
    if test.number == 1:
        return f"{test.fact}{test.operator}{test.other}"
    return f"{test.fact}{test.operator}{test.number:g}*{test.other}"


def _facts() -> Iterator[str]:
    yield "## Facts"
    for scope, heading in _FACT_HEADINGS.items():
        by_label = defaultdict(list)
        for name, fact in FACTS.items():
            if fact.scope == scope:
                by_label[fact.label].append(name)
        yield f"### {heading}"
        yield _lines(f"{_names(names)}: {label}" for label, names in by_label.items())
    yield "### Other names"
    aliases = ", ".join(f"`{alias}`=`{name}`" for alias, name in ALIASES.items())
    yield _wrapped(f"The names of ops-tune work everywhere: {aliases}.")
    yield _wrapped(f"A rule's text can also hold these words, in braces: {_names(WORDS)}.")


def _levers() -> Iterator[str]:
    yield "## Levers"
    for_callers = [name for name, lever in levers().items() if lever.caller]
    for_authors = [name for name in levers() if name not in for_callers]
    yield _wrapped(f"For a kernel's author: {_names(for_authors)}.")
    yield _wrapped(f"For any caller, or a whole run: {_names(for_callers)}.")


def _names(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _lines(lines: Iterable[str]) -> str:
    """Markdown keeps a line break that follows a backslash."""
    return "\\\n".join(lines)


def _wrapped(text: str) -> str:
    return textwrap.fill(text, _COLUMNS, break_on_hyphens=False, break_long_words=False)
