"""Judging rules against evidence, and making one finding of each cause."""

from collections.abc import Iterator
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.model.chips import Chip
from npu_tui.model.language import tr
from npu_tui.verdict.advice import advise
from npu_tui.verdict.budget import leading_side
from npu_tui.verdict.causes import Cause, causes_of
from npu_tui.verdict.edits import EditList, list_edits
from npu_tui.verdict.facts import Facts
from npu_tui.verdict.gather import Evidence
from npu_tui.verdict.hits import LITTLE_GAIN, Hit, applies, finding_of, hit_of, named_levers
from npu_tui.verdict.ranking import Ranking, rank_edits
from npu_tui.verdict.result import Finding, Outcome, Part, Skipped, Verdict, Watch
from npu_tui.verdict.rules import Rule, Rules
from npu_tui.verdict.wording import as_sentence, fill, measurements

_EDITS_EXPLAINED = 3
_ALWAYS_TOLD = 0.15
_NOTICEABLE = 0.08
"""A smaller share of the time gets no finding for the sake of its edit."""


class _Statuses(Struct):
    """Each rule is in exactly one of these."""

    hits: dict[str, Hit] = {}
    skipped: dict[str, Skipped] = {}
    passed: list[Rule] = []

    @property
    def explained(self) -> set[Part]:
        return set().union(*(hit.explains for hit in self.hits.values()))

    def yields(self, rule: Rule) -> bool:
        return bool(rule.yields_to) and any(hit.rule.cause in rule.yields_to for hit in self.hits.values())

    def record(self, rule: Rule, result: Hit | Skipped | None) -> None:
        if isinstance(result, Hit):
            self.hits[rule.id] = result
        elif result is None:
            self.passed.append(rule)
        else:
            self.skipped[rule.id] = result


def judge(rules: Rules, evidence: Evidence, chip: Chip | None = None) -> Verdict:
    """Evidence without `stats` is a whole run's, and is judged by the rules for runs."""
    scope = "run" if evidence.stats is None else "kernel"
    in_scope = [rule for rule in rules.rules if rule.scope in (scope, "any")]
    statuses = _Statuses()
    _judge_all([rule for rule in in_scope if not rule.fallback], statuses, evidence, chip)
    causes = _causes(evidence, statuses)
    ranking = rank_edits(causes, evidence.hints)
    _judge_fallbacks([rule for rule in in_scope if rule.fallback], statuses, evidence, ranking)
    leaders = _one_per_cause(statuses.hits)
    outcome, ranked = _conclude(_ranked(list(leaders)), evidence)
    if scope == "run":
        edits = EditList((), (), {hit: advise(named_levers(hit), hit.facts) for hit in ranked})
    else:
        edits = list_edits(ranked, causes, ranking, evidence, at_limit=outcome == "NEAR_LIMIT")
    findings = {hit: finding_of(hit, evidence, leaders[hit], edits.advice[hit]) for hit in ranked}
    obstacle = evidence.obstacle if outcome == "INSUFFICIENT_DATA" else None
    return Verdict(
        outcome=outcome,
        headline=_headline(outcome, [findings[hit] for hit in ranked if hit.is_fault], evidence),
        reason=as_sentence(obstacle.need.reason) if obstacle else None,
        findings=tuple(findings.values()),
        budget=evidence.budget,
        edits=edits.edits,
        done=edits.done,
        written_in=evidence.sides[0].written_in,
        is_librarys=bool(evidence.sides[0].values.get("library")),
        watches=tuple(_watches(statuses.passed, evidence)) if outcome != "NEAR_LIMIT" else (),
        skipped=tuple(statuses.skipped.values()),
        passed=tuple(rule.id for rule in statuses.passed),
    )


def _judge_all(rules: list[Rule], statuses: _Statuses, evidence: Evidence, chip: Chip | None) -> None:
    hits, skipped = statuses.hits, statuses.skipped
    for rule in rules:
        if rule.soc and chip is not None and chip.family not in rule.soc:
            skipped[rule.id] = Skipped(rule.id, tr("it is for {chips} only", chips=", ".join(rule.soc)))
        else:
            statuses.record(rule, None if statuses.yields(rule) else _judge_rule(rule, evidence))
    for hit in list(hits.values()):
        for other in hit.rule.suppresses if hit.rule.id in hits else ():
            if dropped := hits.pop(other, None):
                hit.explains |= dropped.explains
                skipped[other] = Skipped(other, tr("{rule} explains what it saw", rule=hit.rule.id))


def _causes(evidence: Evidence, statuses: _Statuses) -> list[Cause]:
    causes = causes_of(evidence.budget, evidence.sides, evidence.counts, sorted(statuses.explained))
    if evidence.budget is not None:
        return causes
    # Without a budget, only a finding's ceiling tells how large its cause is.
    worth: dict[Part | None, float] = {}
    for hit in statuses.hits.values():
        worth |= dict.fromkeys(hit.explains, hit.worth)
    return [replace(cause, share=max(cause.share, worth.get(cause.part, 0))) for cause in causes]


def _judge_fallbacks(rules: list[Rule], statuses: _Statuses, evidence: Evidence, ranking: Ranking) -> None:
    """Gives a finding to the large parts, and to those behind the first edits, where no rule has."""
    parts = [each for each in evidence.budget.parts if each.cause != "floor"] if evidence.budget else []
    largest = sorted(parts, key=lambda each: each.share)[-1:]
    causes = [each.cause for each in ranking.candidates[:_EDITS_EXPLAINED]]
    wanted = {each.cause for each in largest} | {each.part for each in causes if each.share >= _NOTICEABLE}
    wanted |= {each.cause for each in parts if each.share >= _ALWAYS_TOLD}
    lead = leading_side(evidence.sides)
    for rule in rules:
        hit = None
        if wanted.intersection(rule.explains) - statuses.explained and not statuses.yields(rule):
            hit = hit_of(rule, evidence, lead) if rule.when.holds(lead) else None
        statuses.record(rule, hit)


def _judge_rule(rule: Rule, evidence: Evidence) -> Hit | Skipped | None:
    """The hit on the longest side that has one, else why a side cannot be judged; None if all pass."""
    skipped = None
    for facts in evidence.sides:
        lacking = [name for name in rule.requires if name not in facts.values and name not in facts.void]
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


def _one_per_cause(hits: dict[str, Hit]) -> dict[Hit, tuple[str, ...]]:
    """The leading hit of each cause, with the ids of the others. Ties go to the earlier rule."""
    cause = {name: hit.rule.cause or f"rule {name}" for name, hit in hits.items()}
    absorbed: set[str] = set()
    for name, hit in hits.items():
        for other in hit.rule.absorbs if name not in absorbed else ():
            if other in hits and other not in absorbed:
                cause[other] = cause[name]
                absorbed.add(other)
    groups: dict[str, list[Hit]] = {}
    for name, hit in hits.items():
        groups.setdefault(cause[name], []).append(hit)

    def claim(hit: Hit) -> tuple[bool, bool, float, float]:
        """Of several pipes, the busiest leads."""
        busy = hit.facts.pipes.get(hit.rule.show or "", 0) * hit.facts.values.get("side_pct", 100)
        return not hit.is_guess, hit.rule.id not in absorbed, busy, round(hit.gain, 2)

    leaders = {}
    for group in groups.values():
        leader = max(group, key=claim)
        leaders[leader] = tuple(hit.rule.id for hit in group if hit is not leader)
        # What a rule at the limit absorbs is no longer worth an edit.
        if leader.rule.explains:
            leader.explains = leader.explains.union(*(hit.explains for hit in group))
    return leaders


def _ranked(hits: list[Hit]) -> list[Hit]:
    """The largest cause leads, and the others follow by their ceilings."""

    def outranked(hit: Hit) -> list[Hit]:
        causes = {cause for note in hit.notes for cause in note.outranks}
        return [each for each in hits if each is hit or causes & {each.rule.cause, *each.explains}]

    def size(hit: Hit) -> tuple[float, int, int]:
        return round(max(each.worth for each in outranked(hit)), 3), len(outranked(hit)), hit.written_severity

    def promise(hit: Hit) -> tuple[float, int]:
        return round(max(each.gain for each in outranked(hit)), 2), hit.written_severity

    first = max(hits, key=size, default=None)
    return sorted(hits, key=lambda hit: (hit is first, promise(hit)), reverse=True)


def _is_minor(hit: Hit) -> bool:
    if hit.ceiling is None:
        return hit.is_guess or hit.set_by_notes("severity") in ("light", "by gain")
    return hit.is_guess or hit.gain <= LITTLE_GAIN


def _conclude(ranked: list[Hit], evidence: Evidence) -> tuple[Outcome, list[Hit]]:
    """The outcome, and the hits with the one that decides it first."""
    obstacle = evidence.obstacle
    faults = [hit for hit in ranked if hit.is_fault]
    if obstacle and (obstacle.decisive or all(hit.is_guess for hit in faults)):
        return "INSUFFICIENT_DATA", ranked
    limit = next((hit for hit in faults if hit.at_limit), None)
    if limit and all(_is_minor(hit) for hit in faults if hit is not limit):
        return "NEAR_LIMIT", sorted(ranked, key=lambda hit: hit is not limit)
    return "NEEDS_OPTIMIZATION" if faults else "NO_BOUND_FOUND", ranked


def _headline(outcome: Outcome, faults: list[Finding], evidence: Evidence) -> str:
    if outcome == "INSUFFICIENT_DATA" and evidence.obstacle:
        return tr(evidence.obstacle.headline)
    if faults:
        return faults[0].title
    return tr("No single limit stands out") if evidence.stats else tr("The device is kept busy")


def _watches(passed: list[Rule], evidence: Evidence) -> Iterator[Watch]:
    for rule in passed:
        if watch := rule.watch:
            facts = next((facts for facts in evidence.sides if applies(watch, facts)), None)
            if facts is not None:
                shown = (each.text for each in measurements(watch.when.reasons(facts), facts))
                yield Watch(rule.id, fill(watch.text, facts) or as_sentence("; ".join(shown)))
