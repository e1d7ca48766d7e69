"""Which findings a change dealt with, and how much of their promise it kept."""

import math

from msgspec import Struct

from npu_tui.service.assess.kernel import Assessment
from npu_tui.verdict.facts import Facts
from npu_tui.verdict.packs import built_in_rules
from npu_tui.verdict.result import Finding, Verdict

_BETWEEN_LAUNCHES = ("no stalls", "no gaps")
"""These ceilings are of all launches together, and promise nothing for the median one."""
_SAME_FACT = 0.02
_CEILING_FELL = 0.8
"""A finding that stays was worked on if what it could save fell to this share."""


class Judged(Struct, frozen=True):
    """A verdict, and the facts that it was drawn from."""

    verdict: Verdict
    facts: dict[str | None, dict[str, float]] = {}
    """By side and name. The side None has those of the longest."""

    def repeats_cause_of(self, finding: Finding) -> bool:
        """Whether all that made another kernel's finding fire, times aside, is the same here."""
        causes = [each for each in finding.measurements if not each.fact.endswith("_us")]
        ours = self.facts.get(finding.side, {})
        return bool(causes) and all(
            math.isclose(ours.get(each.fact, math.nan), each.value, rel_tol=_SAME_FACT) for each in causes
        )


class FindingChanges(Struct, frozen=True):
    went: tuple[Finding, ...]
    came: tuple[Finding, ...]
    stayed: tuple[Finding, ...]
    """As the new run has them."""
    unjudged: tuple[Finding, ...]
    """The baseline's, where the new run lacks the data to say whether they went."""
    newly_judged: tuple[Finding, ...]
    """The new run's, where the baseline lacks the data to say whether they came."""
    unchanged: tuple[Finding, ...] = ()
    """Reported for one run only, although their cause is the same on both."""


class CeilingReached(Struct, frozen=True):
    """The most that the baseline's verdict said one fix could gain."""

    rule_id: str
    title: str
    speedup: float
    realised_pct: float
    """The time saved, as a share of the time that the ceiling would save."""


def _absent(ours: Verdict, theirs: Verdict) -> tuple[tuple[Finding, ...], tuple[Finding, ...]]:
    """Our findings that they lack: those whose rule they judged, and those whose rule they could not."""
    fired = {rule for finding in theirs.findings for rule in (finding.rule_id, *finding.related)}
    judged = {*theirs.passed, *(watch.rule_id for watch in theirs.watches)}
    causes: set[str] = set()
    for finding in theirs.findings:
        causes.update(finding.about)
    # One cause may be reported by another rule once its figure has moved.
    absent = [each for each in ours.findings if each.rule_id not in fired and causes.isdisjoint(each.about)]
    return (
        tuple(finding for finding in absent if finding.rule_id in judged),
        tuple(finding for finding in absent if finding.rule_id not in judged),
    )


def judged(assessment: Assessment) -> Judged:
    sides = assessment.facts
    by_side: dict[str | None, Facts] = {None: sides[0], **{each.side: each for each in sides}}
    return Judged(assessment.verdict, {side: each.values for side, each in by_side.items()})


def finding_changes(base: Judged, new: Judged) -> FindingChanges:
    went, unjudged = _absent(base.verdict, new.verdict)
    came, newly_judged = _absent(new.verdict, base.verdict)
    unchanged = (*filter(new.repeats_cause_of, went), *filter(base.repeats_cause_of, came))
    return FindingChanges(
        went=tuple(finding for finding in went if finding not in unchanged),
        came=tuple(finding for finding in came if finding not in unchanged),
        stayed=tuple(finding for finding in new.verdict.findings if finding not in came + newly_judged),
        unjudged=unjudged,
        newly_judged=newly_judged,
        unchanged=unchanged,
    )


def is_promise(finding: Finding) -> bool:
    between_launches = {rule.id for rule in built_in_rules().rules if rule.ceiling in _BETWEEN_LAUNCHES}
    return (finding.ceiling or 0) > 1 and finding.rule_id not in between_launches


def ceiling_of(base: Judged, new: Judged, speedup: float) -> CeilingReached | None:
    """Of the finding that went, or else of one that shrank. A gain is put down to no other."""
    changes = finding_changes(base, new)
    left = {each.rule_id: each.ceiling or math.inf for each in changes.stayed}
    shrunk = [
        finding
        for finding in base.verdict.findings
        if left.get(finding.rule_id, math.inf) - 1 < _CEILING_FELL * ((finding.ceiling or 1) - 1)
        and not new.repeats_cause_of(finding)
    ]
    for finding in (*changes.went, *shrunk):
        if finding.ceiling and is_promise(finding):
            realised_pct = 100 * (1 - 1 / speedup) / (1 - 1 / finding.ceiling)
            return CeilingReached(finding.rule_id, finding.title, finding.ceiling, realised_pct)
    return None
