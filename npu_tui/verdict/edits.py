"""The kernel's one list of edits, in words, and each finding's part of it."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from npu_tui.verdict.advice import advise, levers, remedy_of
from npu_tui.verdict.causes import Cause, Counts, Tally
from npu_tui.verdict.gather import Evidence
from npu_tui.verdict.hits import Hit, add_tile, focus_of, named_levers
from npu_tui.verdict.ranking import Candidate, Hint, Ranker
from npu_tui.verdict.result import Advice, Done, Edit, Helped

_EDITS_LISTED = 6
_EDITS_OF_A_FINDING = 4
_NAMED_CHANCE = 0.5
"""Of the first lever that a rule names. Each further one has this much of the one before."""
_LEAST_NAMED_SHARE = 0.1
"""For a rule with no ceiling."""
_PAYS_FROM = 0.05
"""The source is pointed at only for an edit whose causes take this share of the time."""
_LITTLE_LEFT_PCT = 80
"""From this share of the floor with a cold L2 on, a line is pointed at only if the source shows a fault."""
_LEADING_CHANCE = 1000
"""More than any clue makes of a chance, so that the leading finding's own first lever is the first edit."""


class EditList(Struct, frozen=True):
    edits: tuple[Edit, ...]
    done: tuple[Done, ...]
    advice: dict[Hit, tuple[Advice, ...]]


def list_edits(hits: Sequence[Hit], ranker: Ranker, evidence: Evidence, *, at_limit: bool) -> EditList:
    """`hits` lead the findings, in their order."""
    owners = {cause: owner for cause in ranker.causes if (owner := _owner(cause, hits))}
    named = {cause: hit for hit in hits if (cause := _named_cause(hit, leads=hit is hits[0]))}
    ranking = ranker.rank([*named, *owners]) if named else ranker.ranking
    owners |= named
    futile = {lever for hit in hits for note in hit.notes for lever in note.futile}
    candidates = [each for each in ranking.candidates if each.cause in owners and each.lever not in futile]
    listed = candidates[:_EDITS_LISTED]
    focused = next((each for each in listed if _focus_in(each.cause)), None)
    worded: dict[Candidate, Advice] = {}

    def hints_on(candidate: Candidate) -> list[Hint]:
        if not evidence.hints or at_limit or sum(cause.share for cause in candidate.gains) < _PAYS_FROM:
            return []
        hints = _hints_on(candidate.lever, evidence.hints)
        if candidate.cause.facts.values.get("cold_floor_pct", 0) >= _LITTLE_LEFT_PCT:
            return [hint for hint in hints if hint.factor > 1]
        return hints

    def advice_of(candidate: Candidate) -> Advice:
        if candidate not in worded:
            opening = _focus_in(candidate.cause) if candidate is focused else None
            worded[candidate] = _word(candidate, opening, hints_on(candidate), evidence)
        return worded[candidate]

    edits = []
    for each in listed:
        # A rule that names the lever itself has the ceiling that holds for it.
        cause = next((cause for cause in named if cause in each.gains), each.cause)
        edits.append(_edit(each, advice_of(each), owners[cause], hints_on(each), evidence))
    advice = {hit: tuple(map(advice_of, _for_finding(hit, owners, candidates))) for hit in hits}
    in_place = [each for each, cause in ranking.done.items() if cause in owners]
    return EditList(tuple(edits), (*_marked(evidence), *in_place), advice)


def _focus_in(cause: Cause) -> str | None:
    """What holds the critical path tells where to make an edit only if that edit shortens its pipe's work."""
    return focus_of(cause.facts, [cause.pipe])


def _marked(evidence: Evidence) -> list[Done]:
    """All of them, asked for or not, so that each can be unmarked."""
    written_in = evidence.sides[0].written_in
    marks = [hint for hint in evidence.hints if hint.marked]
    return [
        Done(each.lever, each.reason, levers()[each.lever].title_in(written_in), each.marked)
        for each in marks
    ]


def _hints_on(lever: str, hints: Sequence[Hint]) -> list[Hint]:
    """The lever's own, and then those of its other spellings."""
    open_hints = [hint for hint in hints if not hint.done and remedy_of(hint.lever) == remedy_of(lever)]
    return sorted(open_hints, key=lambda hint: hint.lever != lever)


def _owner(cause: Cause, hits: Sequence[Hit]) -> Hit | None:
    return next((hit for hit in hits if cause.part in hit.explains), None)


def _named_cause(hit: Hit, *, leads: bool) -> Cause | None:
    if not (names := named_levers(hit)):
        return None
    chances = {name: _NAMED_CHANCE**place for place, name in enumerate(names, 1)}
    if leads:
        chances[names[0]] = _LEADING_CHANCE
    return Cause(hit.rule.id, None, max(hit.worth, _LEAST_NAMED_SHARE), hit.facts, chances)


def _for_finding(hit: Hit, causes: Iterable[Cause], candidates: Sequence[Candidate]) -> list[Candidate]:
    """Those that were listed for this finding's causes, and then those that help it too."""
    its = {cause for cause in causes if cause.part in hit.explains or cause.name == hit.rule.id}
    helping = [each for each in candidates if not its.isdisjoint(each.gains)]
    return sorted(helping, key=lambda each: each.cause not in its)[:_EDITS_OF_A_FINDING]


def _word(candidate: Candidate, opening: str | None, hints: Sequence[Hint], evidence: Evidence) -> Advice:
    lever, facts = candidate.lever, candidate.cause.facts
    add_tile([lever], facts, evidence)
    hinted = [hint.reason for hint in hints if hint.reason][:1]
    return advise([lever], facts, [opening, *hinted], candidate.reasons)[0]


def _edit(
    candidate: Candidate, advice: Advice, owner: Hit, hints: Sequence[Hint], evidence: Evidence
) -> Edit:
    return Edit(
        lever=advice.lever,
        title=advice.title,
        text=advice.text,
        check=advice.check,
        rule_id=owner.rule.id,
        helped=_helped(candidate, evidence.counts),
        places=next((hint.places for hint in hints if hint.places), ()),
    )


def _helped(candidate: Candidate, counts: Counts) -> Helped | None:
    if (counted := counts.get(candidate.cause.name)) is None:
        return None
    helped = counted.levers.get(candidate.lever, Tally())
    return Helped(helped.steps, counted.steps)
