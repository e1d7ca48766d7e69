"""Scores the edits against tuning steps that were measured on hardware. docs/score.md gives the method."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import click
import msgspec
from msgspec import Struct
from msgspec.structs import replace

from npu_tui import api
from npu_tui.service.assess.measure import measure
from npu_tui.verdict.advice import levers, remedy_of
from npu_tui.verdict.causes import COUNTS_FILE, Cause, Counted, Counts, Tally, causes_of
from npu_tui.verdict.engine import judge
from npu_tui.verdict.gather import Evidence, kernel_evidence
from npu_tui.verdict.packs import built_in_rules
from npu_tui.verdict.ranking import weigh
from npu_tui.verdict.result import Language, Verdict

LEAST_GAIN = 1.05
"""A step that gained less is too near to the noise to say which lever helped."""
TOLERANCE = 1.02
FALSE_STOP_GAIN = 1.25
EDITS_READ = 3
LARGE_CAUSE = 0.25
"""A step counts for each cause that has this share of its time."""
_OTHER_SPELLINGS = {"widen-inner-axis": "larger-copies", "more-buffers": "double-buffer"}
_LANGUAGES: dict[str | None, Language] = {"ascendc": "ascendc", "triton": "triton", "tilelang": "tilelang"}
_COUNTS_HEADER = """\
# Written by `make score`. For each cause: the measured tuning steps in which it was large.
# For each lever: [steps in which it was what helped, their weight, the weight of those in which it was open].
"""
QUESTIONS = {
    "first": True,
    "in three": True,
    "lookup table first": None,
    "lookup table in three": None,
    "silent": False,
    "ceiling beaten": False,
    "ceiling impossible": False,
    "false stop": False,
}
"""With the good answer, where the other is listed."""


class Measured(Struct, frozen=True):
    path: str
    us: float
    floor_us: float | None = None


class TuningStep(Struct, frozen=True):
    soc: str | None
    levers: tuple[str, ...]
    before: Measured
    after: Measured
    best_us: float
    author: str | None = None
    """Steps with none count as one author's."""
    language: str | None = None

    @property
    def gain(self) -> float:
        return self.before.us / self.after.us

    @property
    def remedies(self) -> set[str]:
        return set(map(_remedy, self.levers))


class Trial(Struct, frozen=True, eq=False):
    """A step, with what its captures show."""

    step: TuningStep
    before: Evidence
    after: Evidence


class Score(Struct):
    """For each question, how often it was asked, and the captures for which the answer was yes or no."""

    asked: Counter[str] = msgspec.field(default_factory=Counter)
    yes: dict[str, list[str]] = {}
    no: dict[str, list[str]] = {}

    def add(self, question: str, answer: bool, capture: str) -> None:
        self.asked[question] += 1
        (self.yes if answer else self.no).setdefault(question, []).append(capture)

    def count(self, question: str) -> int:
        return len(self.yes.get(question, ()))


def _remedy(lever: str) -> str:
    return remedy_of(lever) if lever in levers() else _OTHER_SPELLINGS.get(lever, lever)


def read_trials(folder: Path) -> list[Trial]:
    document = json.loads((folder / "steps.json").read_bytes())
    steps = msgspec.convert(document["steps"] if isinstance(document, dict) else document, list[TuningStep])

    def evidence(capture: Measured, step: TuningStep) -> Evidence:
        (opened,) = api.open_captures(folder / capture.path, soc=step.soc)
        return kernel_evidence(measure(opened.kernels[0]), {}, {}, written_in=_LANGUAGES.get(step.language))

    return [Trial(step, evidence(step.before, step), evidence(step.after, step)) for step in steps]


def _gainful(trials: Iterable[Trial]) -> list[Trial]:
    return [trial for trial in trials if trial.step.gain > LEAST_GAIN]


def count_steps(trials: Iterable[Trial]) -> dict[str, Counted]:
    """An author with n steps weighs as much as the square root of n authors with one."""
    gainful = _gainful(trials)
    steps_by = Counter(trial.step.author for trial in gainful)
    steps: Counter[str] = Counter()
    tallies: dict[str, dict[str, Tally]] = defaultdict(lambda: defaultdict(Tally))
    for trial in gainful:
        weight = 1 / math.sqrt(steps_by[trial.step.author])
        for cause in _large_causes(trial.before):
            steps[cause.name] += 1
            for lever, factor in _open_levers(cause).items():
                helped, so_far = _remedy(lever) in trial.step.remedies, tallies[cause.name][lever]
                tallies[cause.name][lever] = Tally(
                    so_far.steps + helped, so_far.weight + helped * weight, so_far.offered + factor * weight
                )
    return {name: Counted(steps[name], dict(tallies[name])) for name in sorted(steps)}


def _large_causes(evidence: Evidence) -> list[Cause]:
    causes = causes_of(evidence.budget, evidence.sides, {})
    above_floor = sum(cause.share for cause in causes)
    return [cause for cause in causes if cause.share >= LARGE_CAUSE * above_floor]


def _open_levers(cause: Cause) -> dict[str, float]:
    """Each with what the clues make of its chance, so that a lever is not credited twice for them."""
    applying = [name for name in cause.chances if levers()[name].applies(cause.facts)]
    return {name: weigh(cause, remedy_of(name))[0] for name in applying}


def _busiest_pipe(evidence: Evidence) -> str | None:
    busy = [(pct, pipe) for facts in evidence.sides for pipe, pct in facts.pipes.items()]
    return max(busy)[1] if busy else None


def _looked_up(trial: Trial, known: Iterable[Trial]) -> list[str]:
    """The baseline: what helped most often where the same pipe was the busiest. It has seen every step."""
    counts: Counter[str] = Counter()
    for other in _gainful(known):
        if _busiest_pipe(other.before) == _busiest_pipe(trial.before):
            counts.update(sorted(other.step.remedies))
    return [remedy for remedy, _ in counts.most_common(EDITS_READ)]


def _verdict(evidence: Evidence, counts: Counts) -> Verdict:
    chip = evidence.stats.kernel.chip if evidence.stats else None
    return judge(built_in_rules(), replace(evidence, counts=counts), chip)


def score(trials: Sequence[Trial], known: Sequence[Trial]) -> Score:
    """Each author's steps are judged with the counts of the other authors among `known`."""
    result = Score()
    for author in dict.fromkeys(trial.step.author for trial in trials):
        others = [trial for trial in known if trial.step.author != author]
        counts, own = count_steps(others), [trial for trial in trials if trial.step.author == author]
        for trial in _gainful(own):
            _score_step(result, trial.step, _verdict(trial.before, counts), _looked_up(trial, known))
        captures = {trial.step.before: (trial.before, trial.step) for trial in own}
        captures |= {trial.step.after: (trial.after, trial.step) for trial in own}
        for capture, (evidence, step) in captures.items():
            _score_capture(result, capture, _verdict(evidence, counts), step.best_us)
    return result


def _score_step(result: Score, step: TuningStep, verdict: Verdict, looked_up: Sequence[str]) -> None:
    name, edits = step.before.path, verdict.edits[:EDITS_READ]
    naming = [edit for edit in edits if _remedy(edit.lever) in step.remedies]
    described = f"{name}: {', '.join(step.levers)}; advised {', '.join(edit.lever for edit in edits)}"
    result.add("first", bool(naming) and naming[0] is edits[0], described)
    result.add("in three", bool(naming), described)
    result.add("lookup table first", bool(step.remedies.intersection(looked_up[:1])), name)
    result.add("lookup table in three", bool(step.remedies.intersection(looked_up)), name)
    result.add("silent", not edits, name)
    ceilings = {finding.rule_id: finding.ceiling for finding in verdict.findings}
    if naming and (ceiling := ceilings[naming[0].rule_id]):
        beaten = f"{name}: {step.gain:.2f}x against {ceiling:.2f}x of {naming[0].rule_id}"
        result.add("ceiling beaten", step.gain > TOLERANCE * ceiling, beaten)


def _score_capture(result: Score, capture: Measured, verdict: Verdict, best_us: float) -> None:
    if verdict.outcome == "NEAR_LIMIT":
        result.add("false stop", capture.us / best_us > FALSE_STOP_GAIN, capture.path)
    for finding in verdict.findings:
        if finding.ceiling and capture.floor_us:
            promised_us = capture.us / finding.ceiling
            result.add("ceiling impossible", TOLERANCE * promised_us < capture.floor_us, capture.path)


def write_counts(counts: Counts) -> None:
    lines = []
    for name, counted in counts.items():
        lines += [f"{name}:", f"  steps: {counted.steps}", "  levers:" if counted.levers else "  levers: {}"]
        for lever, tally in sorted(counted.levers.items()):
            lines.append(f"    {lever}: [{tally.steps}, {tally.weight:.2f}, {tally.offered:.2f}]")
    COUNTS_FILE.write_text(_COUNTS_HEADER + "\n".join(lines) + "\n")


def _print(folder: Path, result: Score) -> None:
    click.echo(f"\n{folder.name}")
    for question in QUESTIONS:
        click.echo(f"  {question:24}{result.count(question):3} of {result.asked[question]}")
    for question, good in QUESTIONS.items():
        if good is not None and (faults := (result.no if good else result.yes).get(question)):
            click.echo("\n    ".join([f"  not {question}:" if good else f"  {question}:", *faults]))


@click.command()
@click.argument(
    "folders", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option("--write", is_flag=True, help="Also write the counts of all these steps into the package.")
def main(folders: Sequence[Path], write: bool) -> None:
    """Score the edits on FOLDERS. Each holds steps.json and the captures that it names."""
    trials = {}
    for folder in folders:
        try:
            trials[folder] = read_trials(folder)
        except (OSError, KeyError, ValueError, api.NpuTuiError) as error:
            raise click.ClickException(f"{folder} cannot be scored: {error}") from None
    known = [trial for each in trials.values() for trial in each]
    for folder, own in trials.items():
        _print(folder, score(own, known))
    if write:
        write_counts(count_steps(known))


if __name__ == "__main__":
    main()
