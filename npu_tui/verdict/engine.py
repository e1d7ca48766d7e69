"""Judging rules against evidence, and making one finding of each cause."""

from collections.abc import Iterator
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.model.chips import Chip
from npu_tui.verdict.advice import levers
from npu_tui.verdict.ceilings import CEILINGS, UNBOUNDED, full_overlap
from npu_tui.verdict.facts import Facts
from npu_tui.verdict.gather import Evidence
from npu_tui.verdict.locations import LOCATIONS
from npu_tui.verdict.result import SEVERITIES, Finding, Outcome, Skipped, Verdict, Watch
from npu_tui.verdict.rules import Note, Rule, Rules
from npu_tui.verdict.vocabulary import FACTS
from npu_tui.verdict.wording import fill, measurements


class _Hit(Struct, eq=False):
    rule: Rule
    finding: Finding
    gain: float
    """The ceiling as far as ranking goes; 1 where the rule has none."""
    at_limit: bool

    @property
    def worth(self) -> tuple[bool, float, int]:
        """A guess never outranks a measurement, whatever it promises."""
        finding = self.finding
        return finding.confidence != "low", round(self.gain, 2), SEVERITIES.index(finding.severity)


def judge(rules: Rules, evidence: Evidence, chip: Chip | None = None) -> Verdict:
    """Evidence without `stats` is a whole run's, and is judged by the rules for runs."""
    scope = "run" if evidence.stats is None else "kernel"
    hits: dict[str, _Hit] = {}
    skipped: dict[str, Skipped] = {}
    passed: list[Rule] = []
    for rule in (rule for rule in rules.rules if rule.scope in (scope, "any")):
        if rule.soc and chip is not None and chip.family not in rule.soc:
            skipped[rule.id] = Skipped(rule.id, f"it is for {', '.join(rule.soc)} only")
        elif isinstance(result := _judge_rule(rule, evidence), _Hit):
            hits[rule.id] = result
        elif result is not None:
            skipped[rule.id] = result
        else:
            passed.append(rule)
    for hit in list(hits.values()):
        for other in hit.rule.suppresses if hit.rule.id in hits else ():
            if hits.pop(other, None):
                skipped[other] = Skipped(other, f"{hit.rule.id} explains what it saw")
    ranked = _one_per_cause(hits)
    outcome, headline = _conclude(ranked, evidence)
    obstacle = evidence.obstacle if outcome == "INSUFFICIENT_DATA" else None
    return Verdict(
        outcome=outcome,
        headline=headline,
        reason=_sentence(obstacle.need.reason) if obstacle else None,
        findings=tuple(hit.finding for hit in ranked),
        watches=tuple(_watches(passed, evidence)),
        skipped=tuple(skipped.values()),
        passed=tuple(rule.id for rule in passed),
    )


def _sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:].rstrip('.')}."


def _applies(note: Note, facts: Facts) -> bool:
    return bool(note.when.holds(facts)) and not (note.unless and note.unless.holds(facts))


def _judge_rule(rule: Rule, evidence: Evidence) -> _Hit | Skipped | None:
    """The hit on the longest side that has one, else why a side cannot be judged; None if all pass."""
    skipped = None
    for facts in evidence.sides:
        lacking = [name for name in rule.requires if name not in facts.values and name not in facts.void]
        holds = None if lacking else rule.when.holds(facts)
        if holds and (hit := _hit(rule, evidence, facts)):
            return hit
        if holds is None and skipped is None and (lacking or not (rule.unless and rule.unless.holds(facts))):
            skipped = _skipped(rule, next(chain(lacking, rule.when.missing(facts))), evidence, facts)
    return skipped


def _skipped(rule: Rule, name: str, evidence: Evidence, facts: Facts) -> Skipped:
    need = facts.need(name)
    counters = evidence.stats.kernel.counters if evidence.stats else None
    if counters and need.collect and counters.sections.issuperset(need.collect):
        return Skipped(rule.id, f"{need.collect[0]} was collected, but gives no {name}")
    return Skipped(rule.id, need.reason, need.collect)


def _hit(rule: Rule, evidence: Evidence, facts: Facts) -> _Hit | None:
    if rule.unless and rule.unless.holds(facts):
        return None
    ceiling = CEILINGS[rule.ceiling](evidence, facts) if rule.ceiling else None
    gain = 1.0 if ceiling is None else ceiling.speedup or UNBOUNDED
    worded = replace(facts, values=dict(facts.values))
    if ceiling is not None:
        worded.values["ceiling"] = gain
        if (overlap := full_overlap(evidence, facts)) and overlap.speedup:
            worded.values["overlap_ceiling"] = overlap.speedup
    if rule.unless and rule.unless.holds(worded):
        return None

    notes = [note for note in rule.notes if _applies(note, worded)]
    tests = list(rule.when.reasons(facts))
    measured = measurements(tests, facts)
    futile = {lever for note in notes for lever in note.futile}
    advice = dict.fromkeys([*(lever for note in notes for lever in note.advice), *rule.advice])
    steps = tuple(lever for lever in advice if lever not in futile)
    first_step = (
        fill(rule.first_step, worded) if rule.first_step else levers()[steps[0]].title if steps else None
    )
    of_side = any(test.fact not in FACTS or FACTS[test.fact].scope == "side" for test in tests)
    finding = Finding(
        rule_id=rule.id,
        title=fill(next((note.title for note in notes if note.title), rule.title), worded) or rule.id,
        sentence=fill(rule.sentence, worded) or _sentence("; ".join(each.text for each in measured)),
        severity=next((note.severity for note in notes if note.severity), rule.severity),
        confidence=next((note.confidence for note in notes if note.confidence), rule.confidence),
        side=facts.side if of_side else None,
        measurements=measured,
        ceiling=ceiling.speedup if ceiling else None,
        formula=ceiling.formula if ceiling else None,
        notes=tuple(fill(note.text, worded) for note in notes if note.text),
        first_step=first_step,
        levers=steps,
        location=LOCATIONS[rule.show](evidence, facts) if rule.show else None,
    )
    return _Hit(rule, finding, gain, any(note.at_limit for note in notes))


def _one_per_cause(hits: dict[str, _Hit]) -> list[_Hit]:
    """The most valuable hit of each cause, with the others as `related`. Ties go to the earlier rule."""
    cause = {name: hit.rule.cause or f"rule {name}" for name, hit in hits.items()}
    absorbed: set[str] = set()
    for name, hit in hits.items():
        for other in hit.rule.absorbs if name not in absorbed else ():
            if other in hits and other not in absorbed:
                cause[other] = cause[name]
                absorbed.add(other)
    groups: dict[str, list[_Hit]] = {}
    for name, hit in hits.items():
        groups.setdefault(cause[name], []).append(hit)
    leaders = []
    for group in groups.values():
        leader = max(group, key=lambda hit: (hit.rule.id not in absorbed, hit.worth))
        related = tuple(hit.rule.id for hit in group if hit is not leader)
        leaders.append(replace(leader, finding=replace(leader.finding, related=related)))
    return sorted(leaders, key=lambda hit: hit.worth, reverse=True)


def _conclude(ranked: list[_Hit], evidence: Evidence) -> tuple[Outcome, str]:
    obstacle = evidence.obstacle
    faults = [hit for hit in ranked if not hit.rule.informs]
    if obstacle and (obstacle.decisive or all(hit.finding.confidence == "low" for hit in faults)):
        return "INSUFFICIENT_DATA", obstacle.headline
    if not faults:
        return "NO_BOUND_FOUND", "No single limit stands out" if evidence.stats else "The device is kept busy"
    first, *others = faults
    minor = all(hit.finding.severity == "light" or hit.finding.confidence == "low" for hit in others)
    return "NEAR_LIMIT" if first.at_limit and minor else "NEEDS_OPTIMIZATION", first.finding.title


def _watches(passed: list[Rule], evidence: Evidence) -> Iterator[Watch]:
    for rule in passed:
        if watch := rule.watch:
            facts = next((facts for facts in evidence.sides if _applies(watch, facts)), None)
            if facts is not None:
                shown = (each.text for each in measurements(watch.when.reasons(facts), facts))
                yield Watch(rule.id, fill(watch.text, facts) or _sentence("; ".join(shown)))
