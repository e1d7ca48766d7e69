"""A table of variants by cases: what goes into it, and what comes out."""

import math
import os
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from npu_tui.analysis.compare.samples import Sample
from npu_tui.model.warnings import CaptureWarning
from npu_tui.service.compare.cell_judge import CellJudge
from npu_tui.service.compare.cells import Timed
from npu_tui.service.compare.opening import Openable, Opened
from npu_tui.service.runs.saved_runs import SavedRun, data_root

ResultStatus = Literal["ok", "build_failed", "check_failed", "failed"]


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
    case_guessed: bool = False
    """Its folders do not say which level is the case, and which the variant."""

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
    """None too for a row that was not measured as the others were. `reason` says how."""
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
    judge: CellJudge
    """It gave the places."""
    is_unclear: bool = False
    """The first place could not be decided. A warning says why."""
    is_mixed: bool = False
    """Against the next variant, some of the winner's kernels are faster and some slower."""
    warnings: tuple[CaptureWarning, ...] = ()

    @property
    def winner(self) -> Standing | None:
        return self.standings[0] if self.standings and not self.is_unclear else None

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
