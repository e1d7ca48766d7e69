"""Which rules fire on the evidence, which pass, and which cannot be judged."""

from functools import lru_cache
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.model.chips import Chip
from npu_tui.model.language import tr
from npu_tui.verdict.budget import leading_side
from npu_tui.verdict.causes import Cause, causes_of
from npu_tui.verdict.facts import Facts
from npu_tui.verdict.gather import Evidence
from npu_tui.verdict.hits import Hit, hit_of
from npu_tui.verdict.ranking import Ranker
from npu_tui.verdict.result import Part, Skipped
from npu_tui.verdict.rules import Rule, Rules

_EDITS_EXPLAINED = 3
_ALWAYS_TOLD = 0.15
_NOTICEABLE = 0.08
"""A smaller share of the time gets no finding for the sake of its edit."""


class Statuses(Struct):
    """Each rule is in exactly one of these."""

    hits: dict[str, Hit] = {}
    skipped: dict[str, Skipped] = {}
    passed: list[Rule] = []

    @property
    def explained(self) -> set[Part]:
        return set().union(*(hit.explains for hit in self.hits.values()))

    def yields(self, rule: Rule) -> bool:
        return any(hit.rule.cause in rule.yields_to for hit in self.hits.values())

    def record(self, rule: Rule, result: Hit | Skipped | None) -> None:
        if result is None:
            self.passed.append(rule)
        elif isinstance(result, Hit):
            self.hits[rule.id] = result
        else:
            self.skipped[rule.id] = result


@lru_cache(maxsize=8)
def _rules_in_scope(rules: Rules, scope: str) -> tuple[list[Rule], list[Rule]]:
    """Those that are judged first, and the fallbacks."""
    in_scope = [rule for rule in rules.rules if rule.scope in (scope, "any")]
    return [rule for rule in in_scope if not rule.fallback], [rule for rule in in_scope if rule.fallback]


def fire_rules(rules: Rules, evidence: Evidence, chip: Chip | None) -> tuple[Statuses, Ranker]:
    """Each rule's status, and the causes that edits are ranked by. Evidence without `stats` is a run's."""
    first, fallbacks = _rules_in_scope(rules, "run" if evidence.stats is None else "kernel")
    statuses = Statuses()
    _judge_all(first, statuses, evidence, chip)
    ranker = Ranker(_causes(evidence, statuses), evidence.hints)
    _judge_fallbacks(fallbacks, statuses, evidence, ranker)
    return statuses, ranker


def _judge_all(rules: list[Rule], statuses: Statuses, evidence: Evidence, chip: Chip | None) -> None:
    hits, skipped = statuses.hits, statuses.skipped
    for rule in rules:
        if rule.soc and chip is not None and chip.family not in rule.soc:
            skipped[rule.id] = Skipped(rule.id, tr("it is for {chips} only", chips=", ".join(rule.soc)))
        elif rule.yields_to and statuses.yields(rule):
            statuses.record(rule, None)
        else:
            statuses.record(rule, _judge_rule(rule, evidence))
    for hit in list(hits.values()):
        for other in hit.rule.suppresses if hit.rule.id in hits else ():
            if dropped := hits.pop(other, None):
                hit.explains |= dropped.explains
                skipped[other] = Skipped(other, tr("{rule} explains what it saw", rule=hit.rule.id))


def _causes(evidence: Evidence, statuses: Statuses) -> list[Cause]:
    causes = causes_of(evidence.budget, evidence.sides, evidence.counts, sorted(statuses.explained))
    if evidence.budget is not None:
        return causes
    # Without a budget, only a finding's ceiling tells how large its cause is.
    worth: dict[Part | None, float] = {}
    for hit in statuses.hits.values():
        worth |= dict.fromkeys(hit.explains, hit.worth)
    return [replace(cause, share=max(cause.share, worth.get(cause.part, 0))) for cause in causes]


def _judge_fallbacks(rules: list[Rule], statuses: Statuses, evidence: Evidence, ranker: Ranker) -> None:
    unexplained = _wanting_a_finding(evidence, ranker, statuses.explained)
    lead = leading_side(evidence.sides)
    for rule in rules:
        hit = None
        if not unexplained.isdisjoint(rule.explains) and not statuses.yields(rule) and rule.when.holds(lead):
            hit = hit_of(rule, evidence, lead)
        if hit:
            unexplained -= hit.explains
        statuses.record(rule, hit)


def _wanting_a_finding(evidence: Evidence, ranker: Ranker, explained: set[Part]) -> set[Part | None]:
    """The large parts, and those behind the first edits, where no rule has explained them."""
    parts = [each for each in evidence.budget.parts if each.cause != "floor"] if evidence.budget else []
    largest = sorted(parts, key=lambda each: each.share)[-1:]
    wanted: set[Part | None] = {each.cause for each in largest}
    wanted |= {each.cause for each in parts if each.share >= _ALWAYS_TOLD}
    noticeable = [cause for cause in ranker.causes if cause.share >= _NOTICEABLE]
    undecided = [cause for cause in noticeable if cause.part not in wanted | explained]
    if undecided:
        behind_edits = [each.cause for each in ranker.ranking.candidates[:_EDITS_EXPLAINED]]
        wanted |= {cause.part for cause in undecided if cause in behind_edits}
    return wanted - explained


def _judge_rule(rule: Rule, evidence: Evidence) -> Hit | Skipped | None:
    """The hit on the longest side that has one, else why a side cannot be judged; None if all pass."""
    skipped = None
    for facts in evidence.sides:
        lacking = facts.lacking(rule.requires) if rule.requires else ()
        holds = None if lacking else rule.when.holds(facts)
        if holds and (hit := hit_of(rule, evidence, facts)):
            return hit
        if holds is None and skipped is None and (lacking or not (rule.unless and rule.unless.holds(facts))):
            skipped = _skipped(rule, next(chain(lacking, rule.when.missing(facts))), evidence, facts)
    return skipped


def _skipped(rule: Rule, name: str, evidence: Evidence, facts: Facts) -> Skipped:
    need = facts.need(name)
    counters = evidence.stats.kernel.counters if evidence.stats else None
    distrusted = evidence.obstacle is not None and evidence.obstacle.decisive
    if counters and need.collect and counters.sections.issuperset(need.collect) and not distrusted:
        reason = tr("{metric} was collected, but gives no {fact}", metric=need.collect[0], fact=name)
        return Skipped(rule.id, reason)
    return Skipped(rule.id, need.reason, need.collect)
