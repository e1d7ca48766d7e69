"""Many runs as one table of variants by cases, ranked by the test that `compare` uses."""

import math
import os
from collections.abc import Sequence
from statistics import fmean, geometric_mean
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.compare.calls import call_times, common_calls
from npu_tui.analysis.compare.decision import Sample, decide, sample_of
from npu_tui.analysis.compare.pairing import grouped
from npu_tui.model.errors import InputError, UsageError
from npu_tui.model.language import tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.warnings import CaptureWarning
from npu_tui.service.compare.cells import Timed, case_doubts, time_cases
from npu_tui.service.compare.opening import Openable, Opened, fault_of, open_side
from npu_tui.service.runs.saved_runs import SavedRun, data_root

ResultStatus = Literal["ok", "build_failed", "check_failed", "failed"]
Known = dict[object, dict[str, Timed | str] | str]
"""What was read before. Pass the same dict again, with the same options, and only new runs are read."""


class ResultEntry(Struct, frozen=True, eq=False):
    """One variant in one case."""

    variant: str
    case: str = ""
    """Where its runs hold several cases, this is the sub-folder of one."""
    values: dict[str, str] = {}
    runs: Sequence[Openable] = ()
    """Repeats of one build."""
    status: ResultStatus = "ok"
    reason: str | None = None
    kernel: str | None = None
    """For a variant whose kernel has another name than the others'."""

    @property
    def saved_run(self) -> SavedRun | None:
        first = self.runs[0] if self.runs else None
        run = first.run if isinstance(first, Opened) else first
        return run if isinstance(run, SavedRun) else None

    @property
    def target(self) -> str:
        """What a command takes to open its first repeat. It must have one."""
        first = self.runs[0]
        if isinstance(first, Opened) and (first.case or not first.run):
            return os.path.commonpath([capture.path for capture in first.captures])
        if run := self.saved_run:
            folder = data_root(run) / self.case
            return str(folder) if self.case and folder.exists() else run.name
        return str(first)


class ResultRow(Struct, frozen=True, eq=False, kw_only=True):
    entry: ResultEntry
    status: ResultStatus
    reason: str | None = None
    timed: Timed | None = None
    sample: Sample | None = None
    """Of a call. It and all that follows is only there if the status is `ok`."""
    place: int | None = None
    tied: bool = False
    """It shares the first place: the test cannot tell it from the fastest."""
    speedup: float | None = None
    """Over the reference, in the same case."""

    @property
    def variant(self) -> str:
        return self.entry.variant

    @property
    def case(self) -> str:
        return self.entry.case

    @property
    def time(self) -> float:
        """In its sample's unit. Endless for a row that failed, which so sorts last."""
        return self.sample.per_call if self.sample else math.inf

    @property
    def time_us(self) -> float | None:
        return self.time if self.sample and self.sample.times.unit == "us" else None


class Standing(Struct, frozen=True, kw_only=True):
    """A variant over all cases, each of which counts alike."""

    variant: str
    values: dict[str, str]
    place: int
    tied: bool
    speedup: float | None
    """The geometric mean, over the reference."""
    behind: float
    """Its time as a multiple of the winner's."""
    wins: int
    """The cases in which it is first, or tied for first."""


class Results(Struct, frozen=True, eq=False, kw_only=True):
    rows: tuple[ResultRow, ...]
    """In the order of the entries."""
    standings: tuple[Standing, ...]
    """The best first. A variant that lacks a case, or failed in one, has none."""
    reference: str | None
    noise: float | None = None
    warnings: tuple[CaptureWarning, ...] = ()

    @property
    def winner(self) -> Standing | None:
        return self.standings[0] if self.standings else None

    @property
    def variants(self) -> list[str]:
        return list(dict.fromkeys(row.variant for row in self.rows))

    @property
    def cases(self) -> list[str]:
        return list(dict.fromkeys(row.case for row in self.rows))

    def ranked(self, case: str) -> list[ResultRow]:
        return sorted(
            (row for row in self.rows if row.case == case), key=lambda row: (row.place or math.inf, row.time)
        )


def build_results(
    entries: Sequence[ResultEntry],
    *,
    kernel: str | None = None,
    reference: str | None = None,
    noise: float | None = None,
    soc: str | None = None,
    per_launch: bool = False,
    known: Known | None = None,
    monitor: Monitor = UNWATCHED,
) -> Results:
    """A time is that of `kernel`, or the sum over the kernels of a call.

    `reference` is a variant; by default the first that has a time. Unless `per_launch`, a variant with
    several times the launches of another is taken to have made as many calls.
    """
    monitor, known = monitor, {} if known is None else known
    rows = []
    for index, entry in enumerate(entries):
        monitor.step(tr("Reading runs"), index / len(entries))
        rows.append(_read(entry, entry.kernel or kernel, soc, known, monitor.silent()))
    reference = reference or next((row.variant for row in rows if row.timed), None)
    by_entry: dict[ResultEntry, ResultRow] = {}
    warnings: list[CaptureWarning] = []
    for in_case in grouped(rows, lambda row: row.case).values():
        ranked = _ranked(_sampled(in_case, per_launch=per_launch), reference, noise)
        by_entry |= {row.entry: row for row in ranked}
        timed = [(row.variant, row.timed, row.sample) for row in ranked if row.timed and row.sample]
        warnings += case_doubts(timed, per_launch=per_launch)
    rows = [by_entry[entry] for entry in entries]
    return Results(
        rows=tuple(rows),
        standings=_standings(rows, noise),
        reference=reference,
        noise=noise,
        warnings=tuple(dict.fromkeys(warnings)),
    )


def _read(
    entry: ResultEntry, kernel: str | None, soc: str | None, known: Known, monitor: Monitor
) -> ResultRow:
    if entry.status != "ok" or not entry.runs:
        return ResultRow(
            entry=entry, status="failed" if entry.status == "ok" else entry.status, reason=entry.reason
        )
    key = kernel, *(run.id if isinstance(run, SavedRun) else run for run in entry.runs)
    if key not in known:
        try:
            known[key] = time_cases(open_side(entry.runs, soc, monitor), kernel, monitor)
        except (InputError, UsageError) as error:
            known[key] = str(error)
    timed = _of_case(known[key], entry)
    if isinstance(timed, str):
        return ResultRow(entry=entry, status="failed", reason=timed)
    if fault := next(filter(None, (fault_of(run, _folder(entry)) for run in timed.runs)), None):
        return ResultRow(
            entry=entry, status="check_failed" if fault.is_check else "failed", reason=fault.reason
        )
    return ResultRow(entry=entry, status="ok", timed=timed)


def _folder(entry: ResultEntry) -> str:
    """Captures that were picked out of a run keep their own sub-folder, whatever the case is called."""
    first = entry.runs[0]
    return (first.case if isinstance(first, Opened) else None) or entry.case


def _of_case(cases: dict[str, Timed | str] | str, entry: ResultEntry) -> Timed | str:
    if isinstance(cases, str):
        return cases
    case = _folder(entry)
    if case in cases:
        return cases[case]
    if len(cases) == 1 and (not case or "" in cases):
        return next(iter(cases.values()))
    warnings = entry.saved_run.warnings if entry.saved_run else ()
    failures = (
        each.message for each in warnings if each.code == "case_failed" and f" {case} " in each.message
    )
    return next(failures, tr("it holds no kernel for this case"))


def _sampled(rows: list[ResultRow], *, per_launch: bool) -> list[ResultRow]:
    timed = [row.timed for row in rows if row.timed]
    common = common_calls(each.calls for each in timed if each.calls_guessed)
    in_time = any(each.parts[0].unit == "us" for each in timed)

    def sampled(row: ResultRow) -> ResultRow:
        if row.timed is None:
            return row
        if in_time and row.timed.parts[0].unit != "us":
            return ResultRow(
                entry=row.entry, status="failed", reason=tr("it counts cycles of an unknown clock")
            )
        calls = common[row.timed.calls] if row.timed.calls_guessed and not per_launch else row.timed.calls
        return replace(row, sample=sample_of(call_times(row.timed.parts, calls)))

    return list(map(sampled, rows))


def _ranked(rows: list[ResultRow], reference: str | None, noise: float | None) -> list[ResultRow]:
    best = min(rows, key=lambda row: row.time)
    if best.sample is None:
        return rows
    first = {
        row
        for row in rows
        if row.sample
        and (row is best or decide(row.sample.times, best.sample.times, noise).decision != "KEEP")
    }
    against = next((row.time for row in rows if row.variant == reference and row.sample), None)
    return [
        replace(
            row,
            place=1 if row in first else place,
            tied=row in first and len(first) > 1,
            speedup=against / row.time if against else None,
        )
        if row.sample
        else row
        for place, row in enumerate(sorted(rows, key=lambda row: (row not in first, row.time)), 1)
    ]


def _standings(rows: list[ResultRow], noise: float | None) -> tuple[Standing, ...]:
    cases = sorted({row.case for row in rows if row.sample})
    by_variant = grouped(sorted(rows, key=lambda row: row.case), lambda row: row.variant).values()
    timed = ([row for row in each if row.sample] for each in by_variant)
    whole = sorted((each for each in timed if each and len(each) == len(cases)), key=_mean_time)
    first = [each for each in whole if each is whole[0] or _level_with(each, whole[0], noise)]
    rest = [each for each in whole if each not in first]
    return (
        *(_standing(each, whole[0], 1, tied=len(first) > 1) for each in first),
        *(_standing(each, whole[0], place, tied=False) for place, each in enumerate(rest, len(first) + 1)),
    )


def _standing(rows: list[ResultRow], best: list[ResultRow], place: int, *, tied: bool) -> Standing:
    speedups = [row.speedup for row in rows if row.speedup]
    return Standing(
        variant=rows[0].variant,
        values=rows[0].entry.values,
        place=place,
        tied=tied,
        speedup=geometric_mean(speedups) if len(speedups) == len(rows) else None,
        behind=_mean_time(rows) / _mean_time(best),
        wins=sum(row.place == 1 for row in rows),
    )


def _mean_time(rows: list[ResultRow]) -> float:
    return geometric_mean(row.time for row in rows)


def _level_with(rows: list[ResultRow], best: list[ResultRow], noise: float | None) -> bool:
    """The best wins no case against it, or their wins cancel to within the drift of a mean."""
    rulings = [
        decide(ours.sample.times, theirs.sample.times, noise)
        for ours, theirs in zip(rows, best, strict=True)
        if ours.sample and theirs.sample
    ]
    decisions = {ruling.decision for ruling in rulings}
    drift = fmean(ruling.drift for ruling in rulings) / math.sqrt(len(rulings))
    return "KEEP" not in decisions or (
        "REVERT" in decisions and _mean_time(rows) / _mean_time(best) <= 1 + drift
    )
