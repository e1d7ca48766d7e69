"""Judging rules against evidence, and making one finding of each cause."""

from collections.abc import Iterator
from itertools import chain

from msgspec import Struct

from npu_tui.model.chips import Chip
from npu_tui.model.language import tr
from npu_tui.verdict.facts import Facts
from npu_tui.verdict.gather import Evidence
from npu_tui.verdict.hits import LITTLE_GAIN, Hit, applies, finding_of, hit_of
from npu_tui.verdict.result import SEVERITIES, Finding, Outcome, Skipped, Verdict, Watch
from npu_tui.verdict.rules import Rule, Rules
from npu_tui.verdict.wording import as_sentence, fill, measurements


class _Statuses(Struct):
    """Each rule is in exactly one of these."""

    hits: dict[str, Hit] = {}
    skipped: dict[str, Skipped] = {}
    passed: list[Rule] = []


def judge(rules: Rules, evidence: Evidence, chip: Chip | None = None) -> Verdict:
    """Evidence without `stats` is a whole run's, and is judged by the rules for runs."""
    scope = "run" if evidence.stats is None else "kernel"
    statuses = _judge_all([rule for rule in rules.rules if rule.scope in (scope, "any")], evidence, chip)
    leaders = _one_per_cause(statuses.hits)
    findings = {hit: finding_of(hit, evidence, related) for hit, related in leaders.items()}
    outcome, ranked = _conclude(_ranked(findings), evidence)
    obstacle = evidence.obstacle if outcome == "INSUFFICIENT_DATA" else None
    return Verdict(
        outcome=outcome,
        headline=_headline(outcome, [findings[hit] for hit in ranked if not hit.rule.informs], evidence),
        reason=as_sentence(obstacle.need.reason) if obstacle else None,
        findings=tuple(findings[hit] for hit in ranked),
        watches=tuple(_watches(statuses.passed, evidence)) if outcome != "NEAR_LIMIT" else (),
        skipped=tuple(statuses.skipped.values()),
        passed=tuple(rule.id for rule in statuses.passed),
    )


def _judge_all(rules: list[Rule], evidence: Evidence, chip: Chip | None) -> _Statuses:
    statuses = _Statuses()
    hits, skipped = statuses.hits, statuses.skipped
    for rule in rules:
        if rule.soc and chip is not None and chip.family not in rule.soc:
            skipped[rule.id] = Skipped(rule.id, tr("it is for {chips} only", chips=", ".join(rule.soc)))
            continue
        yields = rule.yields_to and any(hit.rule.cause in rule.yields_to for hit in hits.values())
        result = None if yields else _judge_rule(rule, evidence)
        if isinstance(result, Hit):
            hits[rule.id] = result
        elif result is not None:
            skipped[rule.id] = result
        else:
            statuses.passed.append(rule)
    for hit in list(hits.values()):
        for other in hit.rule.suppresses if hit.rule.id in hits else ():
            if hits.pop(other, None):
                skipped[other] = Skipped(other, tr("{rule} explains what it saw", rule=hit.rule.id))
    return statuses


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
        return not hit.is_guess, hit.rule.id not in absorbed, busy, round(hit.sure_gain, 2)

    leaders = ((max(group, key=claim), group) for group in groups.values())
    return {leader: tuple(hit.rule.id for hit in group if hit is not leader) for leader, group in leaders}


def _ranked(findings: dict[Hit, Finding]) -> list[Hit]:
    """By gain. A guess never outranks a measurement, whatever it promises."""

    def worth(hit: Hit) -> tuple[bool, float, int, int]:
        causes = {cause for note in hit.notes for cause in note.outranks}
        gain = max(each.sure_gain for each in findings if each is hit or each.rule.cause in causes)
        return not hit.is_guess, round(gain, 2), len(causes), SEVERITIES.index(findings[hit].severity)

    return sorted(findings, key=worth, reverse=True)


def _is_minor(hit: Hit) -> bool:
    if hit.ceiling is None:
        return hit.is_guess or hit.set_by_notes("severity") in ("light", "by gain")
    return hit.is_guess or hit.sure_gain <= LITTLE_GAIN


def _conclude(ranked: list[Hit], evidence: Evidence) -> tuple[Outcome, list[Hit]]:
    """The outcome, and the hits with the one that decides it first."""
    obstacle = evidence.obstacle
    faults = [hit for hit in ranked if not hit.rule.informs]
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
