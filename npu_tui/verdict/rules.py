"""A rule, and the set of rules that a verdict is made with."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal

from msgspec import Struct

from npu_tui.analysis.chains.patterns import Pattern
from npu_tui.model.chips import Family
from npu_tui.verdict.counted import CounterColumn
from npu_tui.verdict.result import Confidence, Part, Severity
from npu_tui.verdict.wording import placeholders


class Note(Struct, forbid_unknown_fields=True, kw_only=True):
    """Counter-evidence. What it sets replaces what the rule sets; the first note to set a thing wins."""

    when: Any
    """As written until the pack is checked, then a `Condition`. So are the other conditions."""
    unless: Any = None
    text: str = ""
    title: str | None = None
    severity: Severity | None = None
    confidence: Confidence | None = None
    advice: tuple[str, ...] = ()
    """Levers that move to the front."""
    futile: tuple[str, ...] = ()
    """Levers that cannot help."""
    at_limit: bool = False
    """The hardware's peak is what holds the kernel back."""
    collect: tuple[str, ...] | None = None
    """With this key, the text says what the capture cannot tell apart, and these metrics would."""
    shrinks: tuple[str, ...] = ()
    """Added to the rule's."""
    outranks: tuple[str, ...] = ()
    """Causes whose findings come after this one, whatever they promise."""


class Rule(Struct, forbid_unknown_fields=True, kw_only=True, dict=True):
    """docs/rules.md describes the keys."""

    id: str
    when: Any
    unless: Any = None
    requires: tuple[str, ...] = ()
    title: str = ""
    sentence: str = ""
    scope: Literal["kernel", "run", "any"] = "kernel"
    soc: tuple[Family, ...] = ()
    severity: Severity | Literal["by gain"] = "light"
    confidence: Confidence = "medium"
    cause: str | None = None
    absorbs: tuple[str, ...] = ()
    suppresses: tuple[str, ...] = ()
    yields_to: tuple[str, ...] = ()
    ceiling: str | None = None
    shrinks: tuple[str, ...] = ()
    show: str | None = None
    advice: tuple[str, ...] = ()
    keep_advice: bool = False
    first_step: str | None = None
    notes: tuple[Note, ...] = ()
    watch: Note | None = None
    informs: bool = False
    explains: tuple[Part, ...] = ()
    fallback: bool = False
    in_fix_list: bool = True

    @property
    def parts(self) -> list["Rule | Note"]:
        """All that has conditions and texts."""
        return [self, *self.notes, *filter(None, [self.watch])]

    @cached_property
    def fact_names(self) -> set[str]:
        """Those that it tests or shows."""
        names: set[str] = set()
        for part in self.parts:
            names.update(tested_facts(part), shown_names(part))
        return names


def tested_facts(part: Rule | Note) -> Iterator[str]:
    for test in (*part.when.tests(), *(part.unless.tests() if part.unless else ())):
        yield test.fact
        if test.other:
            yield test.other


def shown_names(part: Rule | Note) -> Iterator[str]:
    texts = [part.sentence, part.first_step] if isinstance(part, Rule) else [part.text]
    for text in (part.title, *texts):
        yield from placeholders(text or "")


class Rules(Struct, frozen=True, eq=False):
    rules: tuple[Rule, ...]
    declared: dict[str, CounterColumn | None]
    """The facts that packs add: each read from a column of the counters, or given with `--set`."""
    chains: tuple[Pattern, ...] = ()
    """The chains of operators that packs add."""
