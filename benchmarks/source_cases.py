"""Scores the places of edits against cases that pair a capture with its kernel's source.

`python -m benchmarks.source_cases CASES.json REPOSITORIES`; docs/source.md describes both.
"""

import os
import tempfile
from pathlib import Path

import click
import msgspec
from msgspec import Struct

from npu_tui.service.report.build import build_report
from npu_tui.service.runs.captures import open_described
from npu_tui.verdict.result import Edit, EditPlace, Verdict

_FIRST_EDITS = 3


class LineRange(Struct):
    file: str
    lines: tuple[int, int]

    def holds(self, place: EditPlace) -> bool:
        return f"/{place.file}".endswith(f"/{self.file}") and self.lines[0] <= place.line <= self.lines[1]


class WantedPlace(LineRange):
    levers: list[str]
    also: list[LineRange] = []

    def is_reached_by(self, edit: Edit) -> bool:
        in_range = any(any(map(each.holds, edit.places)) for each in (self, *self.also))
        return edit.lever in self.levers and in_range


class CaseSource(Struct):
    repo: str
    commit: str
    path: str

    def found_in(self, repositories: Path) -> Path | None:
        """Under OWNER/NAME/COMMIT, or in a checkout at OWNER/NAME."""
        roots = (repositories / self.repo / self.commit, repositories / self.repo)
        return next((root / self.path for root in roots if (root / self.path).exists()), None)


class SourceCase(Struct):
    name: str
    capture: str
    source: CaseSource
    kernel: str | None = None
    soc: str | None = None
    find: list[WantedPlace] = []
    point_at_nothing: bool = False
    already_done: list[str] = []


class CaseScore(Struct):
    reached: int
    followed: list[str]
    """Levers that are advised although they are in place."""
    needless_places: int


def score_case(case: SourceCase, verdict: Verdict) -> CaseScore:
    first = verdict.edits[:_FIRST_EDITS]
    advised = {edit.lever for edit in verdict.edits}.union(*(each.levers for each in verdict.findings))
    places = sum(len(edit.places) for edit in verdict.edits)
    return CaseScore(
        reached=sum(any(map(wanted.is_reached_by, first)) for wanted in case.find),
        followed=sorted(advised.intersection(case.already_done)),
        needless_places=places if case.point_at_nothing else 0,
    )


def judge_case(case: SourceCase, captures: Path, source: Path) -> Verdict:
    opened = open_described([captures / case.capture], kernel=case.kernel, soc=case.soc, use_cache=False)
    report = build_report(opened, kernel=case.kernel, source=source, every_path=False)
    return report.kernels[0].assessment.verdict


@click.command()
@click.argument("cases_file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("repositories", type=click.Path(exists=True, file_okay=False, path_type=Path))
def command(cases_file: Path, repositories: Path) -> None:
    """The cases name their captures from the folder above that of CASES_FILE. Exits with 1 on any miss."""
    cases = msgspec.json.decode(cases_file.read_bytes(), type=list[SourceCase])
    scores = []
    with tempfile.TemporaryDirectory() as workspace:
        os.environ["NPU_TUI_WORKSPACE"] = workspace  # The user's marks must not count.
        for case in cases:
            if (source := case.source.found_in(repositories)) is None:
                raise click.UsageError(f"{repositories} lacks {case.source.repo} at {case.source.commit}")
            verdict = judge_case(case, cases_file.absolute().parent.parent, source)
            score = score_case(case, verdict)
            scores.append(score)
            first = ", ".join(edit.lever for edit in verdict.edits[:_FIRST_EDITS])
            click.echo(f"{case.name:<20}{score.reached} of {len(case.find)}  {first}")
            if score.followed:
                click.echo(f"  advised, but in place: {', '.join(score.followed)}")
            if score.needless_places:
                click.echo(f"  places where none is wanted: {score.needless_places}")
    reached, wanted = sum(each.reached for each in scores), sum(len(case.find) for case in cases)
    followed = sum(len(each.followed) for each in scores)
    needless = sum(each.needless_places > 0 for each in scores)
    click.echo(f"Places reached within the first {_FIRST_EDITS} edits: {reached} of {wanted}")
    click.echo(f"Edits that are already in place: {followed}")
    click.echo(f"Cases with a place that should have none: {needless}")
    raise SystemExit(reached < wanted or followed > 0 or needless > 0)


if __name__ == "__main__":
    command()
