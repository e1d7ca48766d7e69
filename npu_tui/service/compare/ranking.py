"""The places in each case of Results, and over all cases."""

import math
from collections.abc import Sequence
from statistics import fmean, geometric_mean

from msgspec.structs import replace

from npu_tui.analysis.compare.pairing import grouped
from npu_tui.model.language import tr
from npu_tui.model.progress import Monitor
from npu_tui.model.text import first_few
from npu_tui.model.warnings import CaptureWarning
from npu_tui.service.compare.cell_judge import CellComparison, CellJudge
from npu_tui.service.compare.table import ResultRow, Standing


class CaseRanking:
    """Of two rows, the reference or else the earlier is the baseline, as it would be in `compare`."""

    def __init__(
        self, rows: Sequence[ResultRow], reference: str | None, judge: CellJudge, monitor: Monitor
    ) -> None:
        self._judge, self._monitor = judge, monitor
        timed = sorted((row for row in rows if row.sample), key=lambda row: row.variant != reference)
        self._order = {row.entry: index for index, row in enumerate(timed)}
        self.doubts: list[CaptureWarning] = []
        """Why the first place is not decided."""
        self.is_mixed = False
        self.times: dict[str, float] = {}
        """By variant. One that lost through its gaps or stalls counts as that much slower than the leader."""
        self.rows = [row for row in rows if not row.sample]
        if timed:
            self.rows += self._ranked(timed, reference)

    def between(self, one: ResultRow, other: ResultRow) -> tuple[CellComparison, ResultRow | None]:
        """The judge's answer, and the row that is ahead."""
        base, new = sorted((one, other), key=lambda row: self._order[row.entry])
        assert base.timed is not None
        assert new.timed is not None
        self._monitor.step(tr("Ranking"), self._order[new.entry] / len(self._order))
        answer = self._judge.compare(base.timed, new.timed)
        return answer, {"base": base, "new": new, None: None}[answer.ahead]

    def _ranked(self, timed: Sequence[ResultRow], reference: str | None) -> list[ResultRow]:
        alike, unlike = self._measured_alike(sorted(timed, key=lambda row: row.time))
        leader = alike[0]
        for row in alike[1:]:
            if self.between(leader, row)[1] is row:
                leader = row
        first = {leader}
        undecided: dict[str, list[str]] = {}
        self.times = {row.variant: row.time for row in alike}
        others = [row for row in alike if row is not leader]
        for row in others:
            answer, ahead = self.between(leader, row)
            if answer.reason:
                undecided.setdefault(answer.reason, []).append(row.variant)
            elif ahead is not leader:
                first.add(row)
            elif row.time <= leader.time:
                self.times[row.variant] = leader.time * answer.lead
        self.is_mixed = bool(others) and self.between(leader, others[0])[0].decision == "MIXED"
        for reason, variants in undecided.items():
            message = tr(
                "{variants} cannot be ranked against {leader}: {reason}.",
                variants=first_few(variants),
                leader=leader.variant,
                reason=reason,
            )
            self.doubts.append(CaptureWarning("undecided", message))
        in_order = sorted(alike, key=lambda row: (row not in first, self.times[row.variant]))
        against = next((row.time for row in alike if row.variant == reference), None)
        placed = []
        for place, row in enumerate(in_order, 1):
            speedup = against / row.time if against else None
            if row in first:
                placed.append(replace(row, place=1, tied=len(first) > 1, speedup=speedup))
            else:
                placed.append(replace(row, place=place, speedup=speedup))
        return placed + unlike

    def _measured_alike(self, by_time: Sequence[ResultRow]) -> tuple[list[ResultRow], list[ResultRow]]:
        """Those that compare with the fastest, and the rest. If it is the odd one, another takes its part."""
        model = by_time[0]
        refused = self._refused_against(model, by_time)
        if 2 * len(refused) > len(by_time):
            other = next(iter(refused))
            if len(fewer := self._refused_against(other, by_time)) < len(refused):
                model, refused = other, fewer
        if refused:
            message = tr(
                "{variants}: not measured as {other} was, so not ranked. {reason}.",
                variants=first_few([row.variant for row in refused]),
                other=model.variant,
                reason=next(iter(refused.values())),
            )
            self.doubts.append(CaptureWarning("conditions_differ", message))
        unlike = [replace(row, reason=reason) for row, reason in refused.items()]
        return [row for row in by_time if row not in refused], unlike

    def _refused_against(self, model: ResultRow, rows: Sequence[ResultRow]) -> dict[ResultRow, str | None]:
        answers = {row: self.between(model, row)[0] for row in rows if row is not model}
        return {row: answer.reason for row, answer in answers.items() if answer.conditions_differ}


_Cells = list[tuple[CaseRanking, ResultRow]]
"""A variant's row in each case."""


def standings_of(rankings: Sequence[CaseRanking]) -> tuple[Standing, ...]:
    """The best first, of the variants that have a place in every case."""
    cells: _Cells = []
    for ranking in rankings:
        cells += [(ranking, row) for row in ranking.rows if row.place]
    cases = sum(bool(ranking.times) for ranking in rankings)
    variants = grouped(cells, lambda cell: cell[1].variant).values()
    whole = sorted((each for each in variants if len(each) == cases), key=_mean_time)
    if cases == 1:
        is_first = [each[0][1].place == 1 for each in whole]
    else:
        is_first = [each is whole[0] or _level_with(each, whole[0]) for each in whole]
    first = [each for each, leads in zip(whole, is_first, strict=True) if leads]
    rest = [each for each, leads in zip(whole, is_first, strict=True) if not leads]
    standings = [_standing(each, first[0], 1, tied=len(first) > 1) for each in first]
    for place, each in enumerate(rest, len(first) + 1):
        standings.append(_standing(each, first[0], place, tied=False))
    return tuple(standings)


def _standing(cells: _Cells, best: _Cells, place: int, *, tied: bool) -> Standing:
    rows = [row for _, row in cells]
    speedups = [row.speedup for row in rows if row.speedup]
    return Standing(
        variant=rows[0].variant,
        values=rows[0].entry.values,
        place=place,
        tied=tied,
        speedup=geometric_mean(speedups) if len(speedups) == len(rows) else None,
        behind=_mean_time(cells) / _mean_time(best),
        wins=sum(row.place == 1 for row in rows),
    )


def _mean_time(cells: _Cells) -> float:
    return geometric_mean(ranking.times[row.variant] for ranking, row in cells)


def _level_with(cells: _Cells, best: _Cells) -> bool:
    """The best wins no case against it, or their wins cancel to within the drift of a mean."""
    wins, losses, drifts = 0, 0, []
    for (ranking, row), (_, rival) in zip(cells, best, strict=True):
        answer, ahead = ranking.between(row, rival)
        wins += ahead is row
        losses += ahead is rival or answer.reason is not None
        drifts.append(answer.drift)
    if not losses:
        return True
    return wins > 0 and _mean_time(cells) / _mean_time(best) <= 1 + fmean(drifts) / math.sqrt(len(drifts))
