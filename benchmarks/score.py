"""Scores the verdicts against tuning steps that were measured on hardware. docs/score.md gives the method."""

import json
from collections import Counter
from functools import cache
from pathlib import Path

import click
import msgspec
from msgspec import Struct

from npu_tui import api
from npu_tui.verdict.result import Finding, Verdict

LEAST_GAIN = 1.05
"""A step that gained less is too near to the noise to say which lever helped."""
TOLERANCE = 1.02
NEAR_FLOOR = 0.85
FALSE_STOP_GAIN = 1.25
FINDINGS_READ = 2
LEVERS_READ = 3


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

    @property
    def gain(self) -> float:
        return self.before.us / self.after.us


class Score(Struct):
    """For each question, how often it was asked, and the captures for which the answer was yes."""

    asked: Counter[str] = msgspec.field(default_factory=Counter)
    yes: dict[str, list[str]] = {}
    no: dict[str, list[str]] = {}

    def add(self, question: str, answer: bool, capture: str) -> None:
        self.asked[question] += 1
        (self.yes if answer else self.no).setdefault(question, []).append(capture)

    def count(self, question: str) -> int:
        return len(self.yes.get(question, ()))


QUESTIONS = {
    "named first": True,
    "named in three": True,
    "ceiling beaten": False,
    "ceiling impossible": False,
    "near limit at 85% of the floor": True,
    "false stop": False,
}
"""With the good answer."""


def read_steps(folder: Path) -> list[TuningStep]:
    document = json.loads((folder / "steps.json").read_bytes())
    return msgspec.convert(document["steps"] if isinstance(document, dict) else document, list[TuningStep])


@cache
def _verdict(path: Path, soc: str | None) -> Verdict:
    (capture,) = api.open_captures(path, soc=soc)
    return api.assess(capture.kernels[0]).verdict


def _naming(step: TuningStep, verdict: Verdict, levers_read: int) -> list[Finding]:
    findings = verdict.findings[:FINDINGS_READ]
    return [each for each in findings if set(each.levers[:levers_read]) & set(step.levers)]


def score(folder: Path) -> Score:
    result, steps = Score(), read_steps(folder)
    for step in (step for step in steps if step.gain > LEAST_GAIN):
        verdict, name = _verdict(folder / step.before.path, step.soc), step.before.path
        naming = _naming(step, verdict, LEVERS_READ)
        result.add("named first", bool(_naming(step, verdict, 1)), name)
        result.add("named in three", bool(naming), name)
        if ceilings := [finding.ceiling for finding in naming if finding.ceiling]:
            result.add("ceiling beaten", step.gain > TOLERANCE * min(ceilings), name)
    captures = {capture: each for each in steps for capture in (each.before, each.after)}
    for capture, step in captures.items():
        _score_capture(result, capture, _verdict(folder / capture.path, step.soc), step.best_us)
    return result


def _score_capture(result: Score, capture: Measured, verdict: Verdict, best_us: float) -> None:
    stops = verdict.outcome == "NEAR_LIMIT"
    if stops:
        result.add("false stop", capture.us / best_us > FALSE_STOP_GAIN, capture.path)
    if capture.floor_us is None:
        return
    if capture.floor_us >= NEAR_FLOOR * capture.us:
        result.add("near limit at 85% of the floor", stops, capture.path)
    for finding in verdict.findings:
        if finding.ceiling:
            promised_us = capture.us / finding.ceiling
            result.add("ceiling impossible", TOLERANCE * promised_us < capture.floor_us, capture.path)


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    """Score the verdicts on FOLDER, which holds steps.json and the captures that it names."""
    try:
        result = score(folder)
    except (OSError, KeyError, ValueError, api.NpuTuiError) as error:
        raise click.ClickException(f"{folder} cannot be scored: {error}") from None
    for question in QUESTIONS:
        click.echo(f"{question:32}{result.count(question):3} of {result.asked[question]}")
    for question, good in QUESTIONS.items():
        if faults := (result.no if good else result.yes).get(question):
            click.echo("\n  ".join([f"\nnot {question}:" if good else f"\n{question}:", *faults]))


if __name__ == "__main__":
    main()
