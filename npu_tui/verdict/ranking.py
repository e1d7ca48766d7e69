"""Ranks the edits for a kernel: by the time of the causes that each removes, its chance, and the evidence."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct, field

from npu_tui.verdict.advice import Lever, levers, remedy_of
from npu_tui.verdict.causes import Cause
from npu_tui.verdict.clues import clues_on
from npu_tui.verdict.result import Done, EditPlace, Mark
from npu_tui.verdict.wording import fill

_TOLD_FROM = 0.5
"""A clue's reason is told from this strength on."""
_LEFT_OF_A_CAUSE = 0.7
"""Once an edit for a cause is listed, its others count this much, so that the next cause gets its turn."""


class Hint(Struct, frozen=True):
    """Evidence on one lever from outside the capture, such as the kernel's source or the user's memory."""

    lever: str
    factor: float = 1
    """What its chance is multiplied by. It brings in no lever that no cause asks for."""
    reason: str = ""
    places: tuple[EditPlace, ...] = ()
    done: bool = False
    """It is in place or was tried, so it is left out."""
    marked: Mark | None = None
    """The user says so. That holds for the lever's other spellings too."""


class Candidate(Struct, eq=False):
    """One remedy, under whichever of its spellings fits the largest cause."""

    cause: Cause
    """The one on which it gains the most."""
    lever: str
    gains: dict[Cause, float] = field(default_factory=dict)
    """By cause: its share of the time, times the chance that this remedy removes it."""
    spellings: dict[Cause, str] = field(default_factory=dict)
    reasons: list[str] = field(default_factory=list)
    """The texts of the clues that move it up, not yet filled in."""


class Ranking(Struct, frozen=True):
    candidates: list[Candidate]
    """The most promising first."""
    done: dict[Done, Cause]
    """Those that a cause asks for and that are in place."""


class _Offer(Struct, frozen=True):
    """One lever for one cause."""

    lever: str
    remedy: str
    gain: float
    reasons: Sequence[str]


class Ranker:
    """Ranks when it is asked to. What it has worked out for a cause serves a second ranking too."""

    def __init__(self, causes: Sequence[Cause], hints: Sequence[Hint] = ()) -> None:
        self.causes = causes
        self._in_place = {hint.lever: hint.reason for hint in hints if hint.done}
        self._marked = {remedy_of(hint.lever) for hint in hints if hint.marked}
        # One cue may stand under several spellings of a remedy, and counts once.
        self._hinted = {remedy_of(hint.lever): hint.factor for hint in hints if hint.factor != 1}
        self._offers: dict[Cause, list[_Offer | Done]] = {}

    @cached_property
    def ranking(self) -> Ranking:
        """Of its own causes."""
        return self.rank(self.causes)

    def rank(self, causes: Sequence[Cause]) -> Ranking:
        candidates: dict[str, Candidate] = {}
        done: dict[str, tuple[Done, Cause]] = {}
        for cause in causes:
            if cause not in self._offers:
                self._offers[cause] = list(self._offers_for(cause))
            for offer in self._offers[cause]:
                if isinstance(offer, Done):
                    done.setdefault(offer.lever, (offer, cause))
                    continue
                if (candidate := candidates.get(offer.remedy)) is None:
                    candidate = candidates[offer.remedy] = Candidate(cause, offer.lever)
                candidate.spellings[cause], candidate.gains[cause] = offer.lever, offer.gain
                candidate.reasons += offer.reasons
        listed: set[str] = set()
        for candidate in candidates.values():
            candidate.cause = max(candidate.gains, key=candidate.gains.__getitem__)
            candidate.lever = candidate.spellings[candidate.cause]
            listed.update(candidate.spellings.values())
        left_out = dict(each for name, each in done.items() if name not in listed)
        return Ranking(_in_order(list(candidates.values())), left_out)

    def _offers_for(self, cause: Cause) -> Iterator[_Offer | Done]:
        facts, by_name = cause.facts, levers()
        for name, chance in cause.chances.items():
            lever = by_name[name]
            # A rule that names levers of its own has chosen them already.
            if (cause.part and not lever.is_open(facts)) or (remedy := remedy_of(name)) in self._marked:
                continue
            reason = self._in_place.get(name, _done_by_counters(lever, cause))
            if reason is not None:
                yield Done(name, reason, lever.title_in(facts.written_in))
            elif cause.part:
                factor, reasons = weigh(cause, remedy)
                factor *= self._hinted.get(remedy, 1)
                yield _Offer(name, remedy, cause.share * chance * factor, reasons)
            else:
                yield _Offer(name, remedy, cause.share * chance, ())


def _done_by_counters(lever: Lever, cause: Cause) -> str | None:
    text = lever.done_because(cause.facts) if cause.part else None
    return text and fill(text, cause.facts)


def weigh(cause: Cause, remedy: str) -> tuple[float, list[str]]:
    """What the clues multiply a remedy's chance by, and the texts of those that move it up."""
    weight, reasons = 1.0, []
    for clue, factor in clues_on(remedy, cause.name):
        if strength := clue.strength(cause.facts):
            weight *= factor**strength
            if factor > 1 and strength >= _TOLD_FROM:
                reasons.append(clue.text)
    return weight, reasons


def _in_order(candidates: list[Candidate]) -> list[Candidate]:
    promise = {each: sum(each.gains.values()) for each in candidates}
    left: dict[Cause, float] = {}
    ordered = []
    while promise:
        best = max(promise, key=promise.__getitem__)
        del promise[best]
        ordered.append(best)
        cause = best.cause
        before = left.get(cause, 1)
        left[cause] = before * _LEFT_OF_A_CAUSE
        for each in promise:
            if cause in each.gains:
                promise[each] -= each.gains[cause] * (before - left[cause])
    return ordered
