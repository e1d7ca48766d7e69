"""Ranks the edits for a kernel: by the time of the causes that each removes, its chance, and the evidence."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct, field

from npu_tui.verdict.advice import levers, remedy_of
from npu_tui.verdict.causes import Cause
from npu_tui.verdict.clues import Clue, clues_in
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

    gains: dict[Cause, float] = field(default_factory=dict)
    """By cause: its share of the time, times the chance that this remedy removes it."""
    spellings: dict[Cause, str] = field(default_factory=dict)
    reasons: list[str] = field(default_factory=list)
    """The texts of the clues that move it up, not yet filled in."""

    @property
    def cause(self) -> Cause:
        return max(self.gains, key=self.gains.__getitem__)

    @property
    def lever(self) -> str:
        return self.spellings[self.cause]


class Ranking(Struct, frozen=True):
    candidates: list[Candidate]
    """The most promising first."""
    done: dict[Done, Cause]
    """Those that a cause asks for and that are in place."""


class Weights(Struct, frozen=True):
    """What the evidence says of the remedies for one cause."""

    factors: dict[str, float]
    reasons: dict[str, list[str]]


def rank_edits(causes: Sequence[Cause], hints: Sequence[Hint] = ()) -> Ranking:
    found = {facts: clues_in(facts) for facts in {cause.facts for cause in causes}}
    in_place = {hint.lever: hint.reason for hint in hints if hint.done}
    marked = {remedy_of(hint.lever) for hint in hints if hint.marked}
    candidates: dict[str, Candidate] = defaultdict(Candidate)
    done: dict[str, tuple[Done, Cause]] = {}
    for cause in causes:
        weighed = weigh(cause, found[cause.facts], hints)
        for name, chance in cause.chances.items():
            # A rule that names levers of its own has chosen them already.
            if cause.part and not levers()[name].is_open(cause.facts):
                continue
            remedy = remedy_of(name)
            if remedy in marked:
                continue
            reason = in_place.get(name, _done_by_counters(name, cause))
            if reason is not None:
                title = levers()[name].title_in(cause.facts.written_in)
                done.setdefault(name, (Done(name, reason, title), cause))
                continue
            candidate = candidates[remedy]
            candidate.spellings[cause] = name
            candidate.gains[cause] = cause.share * chance
            if cause.part:
                candidate.gains[cause] *= weighed.factors.get(remedy, 1)
                candidate.reasons += weighed.reasons.get(remedy, ())
    listed = {name for each in candidates.values() for name in each.spellings.values()}
    left_out = dict(each for name, each in done.items() if name not in listed)
    return Ranking(_in_order(list(candidates.values())), left_out)


def _done_by_counters(name: str, cause: Cause) -> str | None:
    text = levers()[name].done_because(cause.facts) if cause.part else None
    return text and fill(text, cause.facts)


def weigh(cause: Cause, found: Sequence[tuple[Clue, float]], hints: Sequence[Hint] = ()) -> Weights:
    weights = Weights(defaultdict(lambda: 1.0), defaultdict(list))
    for clue, strength in found:
        if clue.causes and cause.name not in clue.causes:
            continue
        for name, factor in clue.levers.items():
            weights.factors[remedy_of(name)] *= factor**strength
            if factor > 1 and strength >= _TOLD_FROM:
                weights.reasons[remedy_of(name)].append(clue.text)
    # One cue may stand under several spellings of a remedy, and counts once.
    hinted = {remedy_of(hint.lever): hint.factor for hint in hints if hint.factor != 1}
    for remedy, factor in hinted.items():
        weights.factors[remedy] *= factor
    return weights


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
            promise[each] -= each.gains.get(cause, 0) * (before - left[cause])
    return ordered
