"""Which of a sweep's settings are measured again: the leaders, and those whose one trial is in doubt."""

from collections.abc import Iterator, Sequence

from npu_tui.model.sweep import REFERENCE, Setting, setting_name
from npu_tui.service.collect.sweep.outcome import trials_by_variant
from npu_tui.service.compare.results import ResultRow, Results, Standing
from npu_tui.workspace.sweeps import SweepRecord

LEADERS = 3
_MOST_LEADERS = 6
"""With those that tie for the first place."""
_SPIKE = 1.5
"""A setting that takes this many times as long as its neighbours may have been disturbed."""
_MOST_SPIKES = 3


def unconfirmed(record: SweepRecord, results: Results, resumed_at: int) -> list[tuple[Setting, int]]:
    """Each with the number of trials that it still needs. `resumed_at` counts the trials before a stop."""
    if not record.order.confirm:
        return []
    wanted = dict.fromkeys((*_cold(record, resumed_at), *_spikes(results)), 2)
    for variant in (*_leaders(results), setting_name(record.start), REFERENCE):
        wanted[variant] = 1 + record.order.confirm
    timed = {row.variant for row in results.rows if row.status == "ok"}
    needs = []
    for variant, trials in trials_by_variant(record).items():
        needed = wanted.get(variant, 0) - len(trials)
        if variant in timed and needed > 0:
            needs.append((trials[0].values, needed))
    return needs


def _leaders(results: Results) -> Iterator[str]:
    """Of each case, and over all cases."""
    rankings: list[Sequence[Standing | ResultRow]] = [results.standings, *map(results.ranked, results.cases)]
    for ranking in rankings:
        places = [(each.variant, each.place) for each in ranking if each.variant != REFERENCE]
        for index, (variant, place) in enumerate(places[:_MOST_LEADERS]):
            if index < LEADERS or place == 1:
                yield variant


def _cold(record: SweepRecord, resumed_at: int) -> Iterator[str]:
    """The first to run on the device, at the start and after a stop."""
    for trials in (record.trials, record.trials[resumed_at:]):
        if first := next((trial for trial in trials if trial.run), None):
            yield setting_name(first.values)


def _spikes(results: Results) -> list[str]:
    """Those that stand out most above the settings listed before and after them."""
    heights: dict[str, float] = {}
    for case in results.cases:
        rows = [row for row in results.rows if row.case == case and row.sample and row.entry.values]
        for index, row in enumerate(rows):
            neighbours = [*rows[max(index - 1, 0) : index], *rows[index + 1 : index + 2]]
            height = row.time / max((each.time for each in neighbours), default=row.time)
            if height > heights.get(row.variant, _SPIKE):
                heights[row.variant] = height
    return sorted(heights, key=lambda variant: -heights[variant])[:_MOST_SPIKES]
