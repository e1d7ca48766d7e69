"""A rule that fired, worded as a finding: its ceiling, what it can save, its severity and its advice."""

import math
from collections.abc import Container, Iterable, Iterator
from typing import Any, cast

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.model.language import in_sequence, marked
from npu_tui.model.pipes import PIPES
from npu_tui.verdict.advice import applicable, callers_first, levers
from npu_tui.verdict.application import RUN_CEILINGS, RUN_LOCATIONS
from npu_tui.verdict.causes import REMOVABLE_WORK
from npu_tui.verdict.ceilings import KERNEL_CEILINGS, UNBOUNDED, Ceiling, capped, full_overlap, without_share
from npu_tui.verdict.facts import Facts
from npu_tui.verdict.gather import Evidence
from npu_tui.verdict.locations import KERNEL_LOCATIONS
from npu_tui.verdict.result import SEVERITIES, Advice, Finding, Part, Severity
from npu_tui.verdict.rules import Note, Rule
from npu_tui.verdict.vocabulary import AFTERWARDS, FACTS
from npu_tui.verdict.wording import as_sentence, fill, measurements

CEILINGS = KERNEL_CEILINGS | RUN_CEILINGS
ITS_PART = "its part"
"""The ceiling that removes the parts of the budget that a rule explains."""
LOCATIONS = KERNEL_LOCATIONS | RUN_LOCATIONS

LITTLE_GAIN = 1.25
"""What a kernel at 80% of its floor has left."""
_KERNEL_BANDS = (LITTLE_GAIN, 1.5)
_STEP_BANDS = (1.01, 1.05)
"""A finding is moderate above the first gain, and critical above the second."""
_FAR_FROM_FLOOR_PCT, _CLOSE_TO_FLOOR_PCT = 50, 70
_LEAST_REMOVABLE = 1 / 3
"""A cause of which less than this can be removed counts for that much less."""
_HOLDS_PATH_PCT = 30
_INSIDE_A_CORE = {"busiest-pipe", "pipes-wait", "scalar"}
_FOCUS = {
    "path_opcode_pct": (marked("{opcode} holds {path_opcode_pct} of the critical path."), "opcode_pipe"),
    "path_line_pct": (marked("The line {line} holds {path_line_pct} of the critical path."), "line_pipe"),
}
"""By fact: its sentence, and the word that names its pipe."""
_AS_CALLED = marked("The ceiling is for the call as it is. Other shapes or types, or fusing, can gain more.")
_TILED = {"double-buffer", "larger-copies", "larger-tiles", "cube-shapes", "l0-reuse"}
"""The levers that name a tile. Finding one takes a search."""


class Hit(Struct, eq=False):
    rule: Rule
    facts: Facts
    """With the ceiling among them."""
    notes: list[Note]
    """Those that hold."""
    ceiling: Ceiling | None
    explains: set[Part]
    """The parts of the budget that it speaks for, with those of the rules that it leads."""
    budget_share: float | None
    """Of the parts that its own rule explains; None if it explains none."""

    @property
    def gain(self) -> float:
        """The ceiling as far as ranking goes; 1 where the rule has none."""
        return 1.0 if self.ceiling is None else self.ceiling.speedup or UNBOUNDED

    @property
    def worth(self) -> float:
        """The share of the time that its cause takes. A guess counts half."""
        share = 1 - 1 / self.gain
        if self.budget_share is not None:
            share = min(share / _LEAST_REMOVABLE, self.budget_share) if self.ceiling else self.budget_share
        return share / 2 if self.is_guess else share

    @property
    def is_guess(self) -> bool:
        return self.set_by_notes("confidence") == "low"

    @property
    def written_severity(self) -> int:
        """Its place in `SEVERITIES`. One that goes by the gain counts as moderate."""
        written = self.set_by_notes("severity")
        return SEVERITIES.index("moderate" if written == "by gain" else written)

    @property
    def is_fault(self) -> bool:
        """A rule that only informs is one too where a note raises its severity."""
        return not self.rule.informs or any(note.severity in SEVERITIES[1:] for note in self.notes)

    @property
    def at_limit(self) -> bool:
        """A pipe at its peak is no reason to stop if it may be doing needless work."""
        return any(note.at_limit for note in self.notes) and not self._may_waste_work()

    def _may_waste_work(self) -> bool:
        known = self.facts.values
        if known.get("firm_floor_pct", 0) >= _CLOSE_TO_FLOOR_PCT:
            return False
        # How often the cube's operands are moved depends on the tiles.
        feeds_cube = known.get("cube_side") and self.rule.show != "CUBE" and "floor_us" not in known
        far = known.get("memory_floor") and known.get("floor_pct", 100) < _FAR_FROM_FLOOR_PCT
        reloads = known.get("moved_ratio", 1) > LITTLE_GAIN
        return bool(known.get("compute_floor") or feeds_cube or far or reloads)

    def set_by_notes(self, key: str) -> Any:
        """The first note to set something wins, and the rule has the default."""
        for note in self.notes:
            if value := getattr(note, key):
                return value
        return getattr(self.rule, key)


def _ceiling(hit: Hit, evidence: Evidence, facts: Facts) -> Ceiling | None:
    if hit.rule.ceiling is None:
        return None
    if hit.rule.ceiling == ITS_PART:
        parts = evidence.budget.parts if evidence.budget else ()
        share = sum(part.alone for part in parts if part.cause in hit.rule.explains)
        return capped(without_share(share), evidence, facts)
    return capped(CEILINGS[hit.rule.ceiling](evidence, facts), evidence, facts)


def _budget_share(rule: Rule, evidence: Evidence) -> float | None:
    if not (evidence.budget and rule.explains):
        return None
    share = evidence.budget.share(*rule.explains)
    if rule.explains != ("busiest-pipe",):
        return share
    # A floor that is only an estimate may be work that the pipe can still shed.
    if evidence.floor and evidence.floor.estimated:
        share += evidence.budget.share("floor")
    return REMOVABLE_WORK * share


def applies(note: Note, facts: Facts) -> bool:
    return bool(note.when.holds(facts)) and not (note.unless and note.unless.holds(facts))


def hit_of(rule: Rule, evidence: Evidence, facts: Facts) -> Hit | None:
    """For a rule whose `when` holds. None if its `unless` does too."""
    if rule.unless and rule.unless.holds(facts):
        return None
    worded = replace(facts, values=dict(facts.values))
    hit = Hit(rule, worded, [], None, set(rule.explains), _budget_share(rule, evidence))
    noted = (pipe for note in rule.notes if note.shrinks and applies(note, facts) for pipe in note.shrinks)
    hit.ceiling = _ceiling(hit, evidence, replace(facts, shrinking=(*rule.shrinks, *noted)))
    if hit.ceiling is not None:
        worded.values.update(ceiling=hit.gain, sure_ceiling=hit.gain)
        worded.sources.update(dict.fromkeys(AFTERWARDS, "budget"))
        if "overlap_ceiling" in rule.fact_names:
            overlap = capped(full_overlap(evidence, facts), evidence, facts)
            worded.put("budget", overlap_ceiling=overlap.speedup if overlap else None)
    if rule.unless and rule.unless.holds(worded):
        return None
    hit.notes = [note for note in rule.notes if applies(note, worded)]
    if hit.is_guess and hit.ceiling and hit.ceiling.beside_us is not None:
        # Time beside the typical launch that may not be the kernel's at all is no gain to promise.
        hit.ceiling = None
    return hit


def finding_of(
    hit: Hit, evidence: Evidence, severity: Severity, related: tuple[str, ...], advice: tuple[Advice, ...]
) -> Finding:
    rule, facts, ceiling = hit.rule, hit.facts, hit.ceiling
    tests = list(rule.when.reasons(facts))
    measured = measurements(tests, facts)
    of_side = any(test.fact not in FACTS or FACTS[test.fact].scope == "side" for test in tests)
    first_step = next((each.title for each in advice), None)
    doubt = next((note for note in hit.notes if note.collect is not None), None)
    saves_us = _saves_us(ceiling, evidence)
    return Finding(
        rule_id=rule.id,
        title=fill(hit.set_by_notes("title") or "", facts) or rule.id,
        sentence=fill(rule.sentence, facts) or as_sentence("; ".join(each.text for each in measured)),
        severity=severity,
        confidence=hit.set_by_notes("confidence"),
        side=facts.side if of_side else None,
        measurements=measured,
        ceiling=ceiling.speedup if ceiling else None,
        formula=ceiling.formula if ceiling else None,
        saves_us=saves_us,
        step_gain=_step_gain(saves_us, evidence),
        related=related,
        notes=tuple(fill(text, facts) for text in _notes(hit)),
        cautions=tuple(fill(note.text, facts) for note in hit.notes if note.confidence and hit.at_limit),
        first_step=fill(rule.first_step, facts) if rule.first_step else first_step,
        levers=tuple(each.lever for each in advice),
        advice=advice,
        focus=None if _INSIDE_A_CORE.isdisjoint(hit.explains) else focus_of(facts),
        doubt=fill(doubt.text, facts) if doubt else None,
        collect=(doubt and doubt.collect) or (),
        location=LOCATIONS[rule.show](evidence, facts) if rule.show else None,
        about=tuple(_pipe_of(hit) if part == "busiest-pipe" else part for part in rule.explains),
        in_fix_list=rule.in_fix_list,
    )


def _pipe_of(hit: Hit) -> str:
    return hit.rule.show if hit.rule.show in hit.facts.pipes else hit.facts.words.get("top_worker", "")


def _notes(hit: Hit) -> Iterator[str]:
    yield from (note.text for note in hit.notes if note.text and note.collect is None)
    if hit.explains and hit.facts.values.get("library") and hit.ceiling and hit.ceiling.speedup:
        yield _AS_CALLED


def named_levers(hit: Hit) -> tuple[str, ...]:
    """Those that the rule and its notes name themselves. The others come from the budget."""
    futile = {lever for note in hit.notes for lever in note.futile}
    named = (*(lever for note in hit.notes for lever in note.advice), *hit.rule.advice)
    chosen = tuple(dict.fromkeys(lever for lever in named if lever not in futile))
    if hit.rule.keep_advice:
        return tuple(name for name in chosen if levers()[name].is_on(hit.facts.family))
    if hit.explains and hit.facts.values.get("library"):
        chosen = (*callers_first(hit.facts), *chosen)
    return applicable(chosen, hit.facts)


def add_tile(names: Iterable[str], facts: Facts, evidence: Evidence) -> None:
    """Gives the levers that name a tile one that fits."""
    # A matmul's tile is the cube's.
    is_tiled_side = bool(facts.values.get("is_matmul")) == (facts.side == "cube")
    if evidence.stats and is_tiled_side and "tile" not in facts.words and _TILED.intersection(names):
        from npu_tui.analysis.tiles.suggestion import tile_that_fits

        if tiling := tile_that_fits(evidence.stats.kernel):
            facts.words["tile"] = tiling.tile_words


def focus_of(facts: Facts, pipes: Container[str | None] = PIPES) -> str | None:
    """The opcode and the line that hold much of the critical path, where that is work of these `pipes`."""
    held = []
    for name, (text, pipe) in _FOCUS.items():
        if facts.values.get(name, 0) >= _HOLDS_PATH_PCT and facts.words.get(pipe, "") in pipes:
            held.append(fill(text, facts))
    return in_sequence(held) or None


def _typical_total_us(evidence: Evidence) -> float | None:
    """The time of all launches, without what stalled ones add: an edit does not shorten a wait."""
    kernel = evidence.stats.kernel if evidence.stats else None
    if kernel and "stalled_pct" in evidence.sides[0].values:
        return (kernel.duration_us or 0) * kernel.launches
    return kernel.total_us if kernel else None


def _saves_us(ceiling: Ceiling | None, evidence: Evidence) -> float | None:
    total_us = _typical_total_us(evidence)
    if ceiling is None or total_us is None:
        return None
    if ceiling.beside_us is not None:
        return ceiling.beside_us
    # Where no pipe bounds the gain, only the floor does.
    speedup = ceiling.speedup or (evidence.floor and evidence.floor.most_speedup) or math.inf
    return total_us * (1 - 1 / speedup)


def _step_gain(saves_us: float | None, evidence: Evidence) -> float | None:
    step_us = evidence.step_us
    if saves_us is None or not step_us:
        return None
    # Kernels on several streams can add up to more than the step.
    return step_us / max(step_us - saves_us, step_us / UNBOUNDED**2)


def _likely_gain(hit: Hit) -> float:
    """A kernel that runs alone seldom finds its inputs in L2, which its floor has to allow for."""
    cold_pct = hit.facts.values.get("cold_floor_pct")
    if cold_pct and hit.ceiling and hit.ceiling.beside_us is None:
        return min(hit.gain, 100 / cold_pct)
    return hit.gain


def worst_severity(evidence: Evidence) -> Severity:
    """The most that a rule which goes by the gain can get: no edit saves more than the launches and gaps."""
    total_us = evidence.stats.kernel.total_us if evidence.stats else None
    if not evidence.step_us or total_us is None:
        return SEVERITIES[-1]
    known = evidence.sides[0].values
    gaps_us = known.get("host_dispatch_us", 0) * known.get("launches", 1)
    return SEVERITIES[_step_level(max(total_us, _typical_total_us(evidence) or 0, gaps_us), evidence)]


def _step_level(saves_us: float | None, evidence: Evidence) -> int:
    gain = _step_gain(saves_us, evidence) or 1
    return sum(gain > band for band in _STEP_BANDS)


def severity_of(hit: Hit, evidence: Evidence) -> Severity:
    """By what can be gained, unless the rule sets it. What is not measured well is at most moderate."""
    if (written := hit.set_by_notes("severity")) != "by gain":
        return cast(Severity, written)
    level = sum(_likely_gain(hit) > band for band in _KERNEL_BANDS) if hit.ceiling else 1
    if evidence.step_us:
        saves_us = _saves_us(hit.ceiling, evidence)
        level = _step_level(_typical_total_us(evidence) if saves_us is None else saves_us, evidence)
    if hit.is_guess or hit.at_limit or hit.rule.fallback or hit.ceiling is None:
        level = min(level, 1)
    return SEVERITIES[level]
