"""The verdict: one finding for each cause, and the outcome. Nothing changes either afterwards."""

from collections.abc import Iterator
from functools import lru_cache

from npu_tui.model.chips import Chip
from npu_tui.model.language import tr
from npu_tui.verdict.advice import advise
from npu_tui.verdict.edits import EditList, list_edits
from npu_tui.verdict.facts import Facts
from npu_tui.verdict.firing import fire_rules
from npu_tui.verdict.gather import Evidence
from npu_tui.verdict.grading import graded
from npu_tui.verdict.hits import (
    LITTLE_GAIN,
    Hit,
    applies,
    finding_of,
    named_levers,
    severity_of,
    worst_severity,
)
from npu_tui.verdict.result import Finding, Outcome, Severity, Verdict, Watch, severities_from
from npu_tui.verdict.rules import Note, Rule, Rules
from npu_tui.verdict.wording import as_sentence, fill, measurements


def judge(rules: Rules, evidence: Evidence, chip: Chip | None = None, *, advised: bool = True) -> Verdict:
    """Without `advised`, it has the same findings, and no edits or advice."""
    statuses, ranker = fire_rules(rules, evidence, chip)
    leaders = _one_per_cause(statuses.hits)
    outcome, ranked = _conclude(_ranked(list(leaders)), evidence)
    severities = {hit: severity_of(hit, evidence) for hit in ranked}
    if outcome == "NEEDS_OPTIMIZATION" and evidence.stats:
        severities = graded(severities)
        ranked = list(severities)
    if not advised:
        edits = EditList((), (), dict.fromkeys(ranked, ()))
    elif evidence.stats is None:
        edits = EditList((), (), {hit: advise(named_levers(hit), hit.facts) for hit in ranked})
    else:
        edits = list_edits(ranked, ranker, evidence, at_limit=outcome == "NEAR_LIMIT")
    findings = {
        hit: finding_of(hit, evidence, severities[hit], leaders[hit], edits.advice[hit]) for hit in ranked
    }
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


def has_finding(rules: Rules, evidence: Evidence, chip: Chip | None, at_least: Severity) -> bool:
    """Whether `judge` gives a kernel one that is so severe."""
    # Most kernels of a model are too short to matter to it, which leaves few rules to ask.
    able = _rules_reaching(rules, at_least, worst_severity(evidence))
    if not any(_may_fire(rule, evidence) for rule in able):
        return False
    statuses, _ = fire_rules(rules, evidence, chip)
    severities = {severity_of(hit, evidence) for hit in _one_per_cause(statuses.hits)}
    return not severities.isdisjoint(severities_from(at_least))


@lru_cache(maxsize=8)
def _rules_reaching(rules: Rules, at_least: Severity, by_gain: Severity) -> list[Rule]:
    """`by_gain` is the worst that a rule can get which goes by the gain."""
    reaching: set[str] = set(severities_from(at_least))
    if by_gain in reaching:
        reaching.add("by gain")
    of_kernels = [rule for rule in rules.rules if rule.scope != "run"]
    return [rule for rule in of_kernels if any(part.severity in reaching for part in rule.parts)]


def _may_fire(rule: Rule, evidence: Evidence) -> bool:
    return any(rule.when.holds(facts) for facts in evidence.sides)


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
        leader = max(group, key=claim) if len(group) > 1 else group[0]
        leaders[leader] = tuple(hit.rule.id for hit in group if hit is not leader)
        # What a rule at the limit absorbs is no longer worth an edit.
        if leader.rule.explains:
            leader.explains = leader.explains.union(*(hit.explains for hit in group))
    return leaders


def _ranked(hits: list[Hit]) -> list[Hit]:
    """The largest cause leads, and the others follow by their ceilings."""
    if len(hits) < 2:
        return hits

    def outranked(hit: Hit) -> list[Hit]:
        causes = {cause for note in hit.notes for cause in note.outranks}
        return [each for each in hits if each is hit or causes & {each.rule.cause, *each.explains}]

    def size(hit: Hit) -> tuple[float, int, int]:
        led = outranked(hit)
        return round(max(each.worth for each in led), 3), len(led), hit.written_severity

    def promise(hit: Hit) -> tuple[float, int]:
        return round(max(each.gain for each in outranked(hit)), 2), hit.written_severity

    first = max(hits, key=size)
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
    return tr(evidence.all_clear)


def _watches(passed: list[Rule], evidence: Evidence) -> Iterator[Watch]:
    for rule in passed:
        if watch := rule.watch:
            for facts in evidence.sides:
                if applies(watch, facts):
                    yield Watch(rule.id, fill(watch.text, facts) or _measured_sentence(watch, facts))
                    break


def _measured_sentence(watch: Note, facts: Facts) -> str:
    return as_sentence("; ".join(each.text for each in measurements(watch.when.reasons(facts), facts)))
