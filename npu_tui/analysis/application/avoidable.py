"""Compute time that a model need not spend: on the AI CPU, in chains, on weights, casts and small kernels.

Each launch belongs to at most one of these, and the time of tasks that run side by side is counted once.
"""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from npu_tui.analysis.application.totals import KernelPart, LaunchTotal, total_of
from npu_tui.analysis.chains.find import Chain
from npu_tui.model.application import UNKNOWN, Launches, TaskClass
from npu_tui.model.arrays import unique
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.counters import Values
from npu_tui.model.intervals import Intervals, Ticks
from npu_tui.model.language import tr
from npu_tui.model.operators import operator_named
from npu_tui.model.trace import PS_PER_US

_SMALL_US = 10
"""Below this, a kernel's time is mostly that of starting it, and of filling and draining its pipes."""
_RUN_LENGTHS = range(10, 2, -1)
_LEAST_REPEATS = 5
_RUNS_KEPT = 3
_SEARCHED = 20_000
"""Recurring runs are looked for among this many small launches, and then counted among all."""


class SmallRun(Struct, frozen=True):
    """Small kernels that follow one another on a stream, again and again."""

    repeats: int
    launches: LaunchTotal
    """Named after its operator types, in their order."""
    saves_us: float
    """Fused, each repeat would still last as long as its longest kernel."""


class UnfusedChain(Struct, frozen=True):
    chain: Chain
    launches: LaunchTotal
    saves_us: float
    """The chain's own saving, less what runs beside other work."""


class AvoidableWork(Struct, frozen=True, eq=False):
    ai_cpu: LaunchTotal
    chains: tuple[UnfusedChain, ...]
    """Those with something to advise, the most valuable first."""
    weights: LaunchTotal
    conversions: LaunchTotal
    small_runs: tuple[SmallRun, ...]
    """The most valuable first."""
    left_us: Values
    """By kernel: its part of the run's compute time that is in none of the above."""


class _Ledger:
    """The launches that nothing has claimed yet."""

    def __init__(self, kernel: NDArray[np.int32], own_us: Values, counts: Ticks, kernels: int) -> None:
        self.kernel, self.own_us, self._counts, self._kernels = kernel, own_us, counts, kernels
        self.free = np.ones(len(kernel), bool)

    def by_kernel(self, rows: Ticks) -> Values:
        return np.bincount(self.kernel[rows], self.own_us[rows], self._kernels).astype(np.float64)

    def claim(self, name: str, rows: Ticks) -> LaunchTotal:
        rows = rows[self.free[rows]]
        self.free[rows] = False
        times_us = self.by_kernel(rows).tolist()
        counts = np.bincount(self.kernel[rows], self._counts[rows], self._kernels).astype(np.int64).tolist()
        present = unique(self.kernel[rows]).tolist()
        return total_of(name, [KernelPart(kernel, counts[kernel], times_us[kernel]) for kernel in present])


def find_avoidable(capture: Capture, chains: Sequence[Chain], streaming: Sequence[int]) -> AvoidableWork:
    """`streaming` are the kernels whose time goes into reading weights."""
    kernels, launches = capture.kernels, capture.application and capture.application.launches
    types = [kernel.operator or kernel.name for kernel in kernels]
    if launches:
        rows = np.flatnonzero((launches.task_class != TaskClass.COMMUNICATION) & (launches.kernel != UNKNOWN))
        own_us = _own_ticks(launches, rows) / PS_PER_US / max(len(capture.devices), 1)
        ledger = _Ledger(launches.kernel[rows], own_us, launches.counted[rows].astype(np.int64), len(kernels))
        # PyPTO's kernels are listed as AI CPU tasks, since their scheduler runs there.
        scheduled = np.array([kernel.kind == "mix" for kernel in kernels], bool)[ledger.kernel]
        on_ai_cpu = (launches.task_class[rows] == TaskClass.AI_CPU) & ~scheduled
    else:
        rows = np.zeros(0, np.int64)
        ledger = _summary_ledger(kernels)
        on_ai_cpu = np.array([kernel.kind == "aicpu" for kernel in kernels], bool)
    is_conversion = np.array([operator_named(name).converts for name in types], bool)
    ai_cpu = ledger.claim(tr("On the AI CPU"), np.flatnonzero(on_ai_cpu))
    unfused = [_claim_chain(ledger, chain, rows) for chain in chains if chain.advice]
    unfused.sort(key=lambda each: -each.saves_us)
    weights = ledger.claim(tr("Reading weights"), np.flatnonzero(np.isin(ledger.kernel, streaming)))
    conversions = ledger.claim(tr("Casts and layout changes"), np.flatnonzero(is_conversion[ledger.kernel]))
    runs = _small_runs(ledger, launches, rows, types) if launches and launches.start is not None else ()
    return AvoidableWork(
        ai_cpu, tuple(unfused), weights, conversions, runs, ledger.by_kernel(np.flatnonzero(ledger.free))
    )


def _claim_chain(ledger: _Ledger, chain: Chain, rows: Ticks) -> UnfusedChain:
    claimed = ledger.claim(chain.title, np.flatnonzero(np.isin(rows, chain.rows)))
    return UnfusedChain(chain, claimed, chain.saves_us * min(claimed.total_us / (chain.total_us or 1), 1))


def _summary_ledger(kernels: Sequence[Kernel]) -> _Ledger:
    """Without launches, a kernel's row stands for all of its own."""
    times_us = np.array(
        [0 if each.kind == "communication" else each.total_us or 0 for each in kernels], float
    )
    counts = np.array([kernel.launches for kernel in kernels], np.int64)
    return _Ledger(np.arange(len(kernels), dtype=np.int32), times_us, counts, len(kernels))


def _own_ticks(launches: Launches, rows: Ticks) -> Ticks:
    """What each launch adds to its device's compute time. AI cores come first, then the earlier start."""
    if launches.start is None:
        return launches.duration[rows]
    start, own = launches.start[rows], np.zeros(len(rows), np.int64)
    end, device = start + launches.duration[rows], launches.device[rows]
    on_core = launches.task_class[rows] == TaskClass.AI_CORE
    for each in unique(device):
        cores, others = (
            np.flatnonzero((device == each) & on_core),
            np.flatnonzero((device == each) & ~on_core),
        )
        first, last = _beyond_earlier(start[cores], end[cores])
        own[cores] = last - first
        if len(others):
            busy = Intervals.merged(start[cores], end[cores])
            first, last = _beyond_earlier(start[others], end[others])
            own[others] = last - first - (busy.covered_until(last) - busy.covered_until(first))
    return own


def _beyond_earlier(start: Ticks, end: Ticks) -> tuple[Ticks, Ticks]:
    """Of intervals in order of start: the part of each that no earlier one covers."""
    first = start.copy()
    first[1:] = np.maximum(start[1:], np.maximum.accumulate(end)[:-1])
    return first, np.maximum(end, first)


def _small_runs(
    ledger: _Ledger, launches: Launches, rows: Ticks, types: Sequence[str]
) -> tuple[SmallRun, ...]:
    names, type_ids = np.unique(types, return_inverse=True)
    small = launches.counted[rows] & (launches.duration[rows] < _SMALL_US * PS_PER_US)
    if not small.any():
        return ()
    lane = launches.device[rows].astype(np.int64) << 32 | launches.stream[rows].astype(np.uint32)
    order = np.argsort(lane, kind="stable")
    starts_lane = np.diff(lane[order], prepend=-1) != 0
    kernel, own_us = ledger.kernel[order], ledger.own_us[order]
    runs = []
    for _ in range(_RUNS_KEPT):
        # A run stops at a launch that is large or claimed already, and at the end of its stream.
        ids = np.where((small & ledger.free)[order], type_ids[kernel], UNKNOWN)
        if (places := _best_run(ids, starts_lane, kernel, own_us)) is None:
            break
        claimed = ledger.claim(" > ".join(names[ids[places[0]]]), order[places.ravel()])
        runs.append(SmallRun(len(places), claimed, _fusion_saves_us(own_us[places])))
    return tuple(sorted(runs, key=lambda run: -run.saves_us))


def _fusion_saves_us(times_us: Values) -> float:
    return float(times_us.sum() - times_us.max(axis=1).sum())


def _best_run(
    ids: Ticks, starts_lane: NDArray[np.bool_], kernel: NDArray[np.int32], own_us: Values
) -> Ticks | None:
    """The places of the recurring sequence of types that fusing saves most on: one row per repeat."""
    usable = ids != UNKNOWN
    stops = np.cumsum(~usable | starts_lane)
    changes = np.cumsum(np.diff(kernel, prepend=UNKNOWN) != 0)
    firsts, candidates = np.flatnonzero(usable)[:_SEARCHED], []
    for length in _RUN_LENGTHS:
        fits = firsts[firsts + length <= len(ids)]
        # One kernel launched again and again is a benchmark's loop, not something to fuse.
        fits = fits[(stops[fits + length - 1] == stops[fits]) & (changes[fits + length - 1] > changes[fits])]
        windows = ids[fits[:, None] + np.arange(length)]
        for packed, count in Counter(map(bytes, windows)).most_common(_RUNS_KEPT):
            pattern = np.frombuffer(packed, ids.dtype)
            if count >= _LEAST_REPEATS and not _has_shorter_run(pattern.tolist()):
                candidates.append(_repeats(ids, stops, changes, pattern))
    recurring = [places for places in candidates if len(places) >= _LEAST_REPEATS]
    return max(recurring, key=lambda places: _fusion_saves_us(own_us[places]), default=None)


def _has_shorter_run(types: list[int]) -> bool:
    """`A B C A B` starts `A B C` again. `A B A B` is the shortest run of its kind."""
    for period in range(1, len(types) - 1):
        if types[period:] == types[:-period]:
            return len(types) > period * math.ceil(min(_RUN_LENGTHS) / period)
    return False


def _repeats(ids: Ticks, stops: Ticks, changes: Ticks, pattern: Ticks) -> Ticks:
    """Where the pattern occurs, with no two places overlapping."""
    length = len(pattern)
    firsts = np.flatnonzero(ids[: len(ids) - length + 1] == pattern[0])
    for offset in range(1, length):
        firsts = firsts[ids[firsts + offset] == pattern[offset]]
    lasts = firsts + length - 1
    apart: list[int] = []
    for first in firsts[(stops[lasts] == stops[firsts]) & (changes[lasts] > changes[firsts])].tolist():
        if not apart or first >= apart[-1] + length:
            apart.append(first)
    return np.array(apart, np.int64)[:, None] + np.arange(length)
