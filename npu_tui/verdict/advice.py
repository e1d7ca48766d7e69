"""The levers that rules can advise: which of them apply to a kernel, and their text with its numbers."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from npu_tui.model.chips import Family
from npu_tui.model.language import in_sequence, tr
from npu_tui.model.shipped_yaml import load_shipped
from npu_tui.verdict.conditions import parse_condition
from npu_tui.verdict.facts import Facts
from npu_tui.verdict.result import Advice, Language
from npu_tui.verdict.wording import can_fill, fill

_FOLDER = Path(__file__).parent
_CALLERS_FIRST: dict[str | None, tuple[str, ...]] = {
    "conversion": ("avoid-copy",),
    "attention": ("less-work",),
}
_FEW_CORES_PCT = 50
_CALLERS_LAST = ("fuse-operators", "narrower-type")
_LACKED_APIS: dict[Family | None, tuple[str, ...]] = {
    "310b": ("Brcb", "SyncAll", "Broadcast", "SetL2CacheHint"),
    "310p": ("DataCopyPad", "MrgSort", "SetL2CacheHint"),
}
"""By the vendor's API reference. A sentence that names one is left out."""


class Remark(Struct, forbid_unknown_fields=True):
    text: str
    when: Any = None


class Lever(Struct, forbid_unknown_fields=True):
    """levers/kernel.yaml describes the keys."""

    title: str
    text: str
    check: str
    titles: dict[Language, str] = {}
    caller: bool = False
    soc: tuple[Family, ...] = ()
    written_in: tuple[Language | Literal["unknown"], ...] = ()
    same_as: str | None = None
    unless: Any = None
    done: tuple[Remark, ...] = ()
    numbers: tuple[Remark, ...] = ()
    api: dict[Language, str] = {}
    tips: dict[str, str] = {}

    def title_in(self, written_in: Language | None) -> str:
        if written_in in self.titles:
            return tr(self.titles[written_in])
        return tr(self.title)

    def is_on(self, family: Family | None) -> bool:
        return not self.soc or family in self.soc

    def is_open(self, facts: Facts) -> bool:
        """Whether this user can make the edit, on this chip, and it can help."""
        if not self.is_on(facts.family) or (facts.values.get("library") and not self.caller):
            return False
        if self.written_in and (facts.written_in or "unknown") not in self.written_in:
            return False
        return not (self.unless and self.unless.holds(facts))

    def done_because(self, facts: Facts) -> str | None:
        for remark in self.done:
            if remark.when.holds(facts):
                return remark.text
        return None

    def applies(self, facts: Facts) -> bool:
        return self.is_open(facts) and not self.done_because(facts)


@cache
def levers() -> dict[str, Lever]:
    found: dict[str, Lever] = {}
    for path in (*sorted(_FOLDER.glob("levers/*.yaml")), _FOLDER / "application_levers.yaml"):
        found |= msgspec.convert(load_shipped(path), dict[str, Lever])
    for lever in found.values():
        lever.unless = lever.unless and parse_condition(lever.unless)
        for remark in (*lever.numbers, *lever.done):
            remark.when = remark.when and parse_condition(remark.when)
    return found


@cache
def remedy_of(name: str) -> str:
    """Levers that are spellings of one remedy have the same."""
    return levers()[name].same_as or name


def is_for_the_author(names: Iterable[str], facts: Facts) -> bool:
    """Some of these need an edit inside a kernel that the user only calls."""
    return bool(facts.values.get("library")) and not all(levers()[name].caller for name in names)


def callers_first(facts: Facts) -> tuple[str, ...]:
    """What the caller of this kind of library kernel tries before all else."""
    if facts.values.get("streams_weights"):
        return ("quantise-weights", "larger-batch")
    if facts.operators == "attention" and facts.values.get("cores_used_pct", 100) < _FEW_CORES_PCT:
        return ("larger-calls",)
    return _CALLERS_FIRST.get(facts.operators, ())


def applicable(names: Sequence[str], facts: Facts) -> tuple[str, ...]:
    """Each once, in order. Where edits inside a library's kernel are dropped, its caller gets others."""
    if is_for_the_author(names, facts):
        names = (*callers_first(facts), *names, *_CALLERS_LAST)
    return tuple(name for name in dict.fromkeys(names) if levers()[name].applies(facts))


def advise(
    names: Iterable[str], facts: Facts, opening: Iterable[str | None] = (), reasons: Iterable[str] = ()
) -> tuple[Advice, ...]:
    """`opening`, and `reasons` once they are filled in, start the first one's text. Nothing is said twice."""
    first = [*opening, *(fill(text, facts) for text in reasons if can_fill(text, facts))]
    advice: list[Advice] = []
    said: set[str | None] = set()
    for name in names:
        lever = levers()[name]
        unsaid = [each for each in dict.fromkeys((*first, *_sentences(lever, facts))) if each not in said]
        said.update(unsaid)
        advice.append(Advice(name, lever.title_in(facts.written_in), in_sequence(unsaid), tr(lever.check)))
    return tuple(advice)


def _sentences(lever: Lever, facts: Facts) -> Iterator[str]:
    for remark in lever.numbers:
        if (remark.when is None or remark.when.holds(facts)) and can_fill(remark.text, facts):
            yield fill(remark.text, facts)
    yield tr(lever.text)
    if facts.written_in in lever.api and _chip_has(api := lever.api[facts.written_in], facts):
        yield tr(api)
    # A matmul's tips are about L1 and L0, which vector cores lack.
    if (facts.operators, facts.side) != ("matmul", "vector") and (
        tip := lever.tips.get(facts.operators or "")
    ):
        names_ascend_c = "`" in tip and not lever.caller
        if not names_ascend_c or (facts.written_in == "ascendc" and _chip_has(tip, facts)):
            yield tr(tip)


def _chip_has(text: str, facts: Facts) -> bool:
    return not any(f"`{name}" in text for name in _LACKED_APIS.get(facts.family, ()))
