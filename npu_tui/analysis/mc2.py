"""Reads an MC² kernel's two isolation runs beside its fused run, rank by rank."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import chain

from msgspec.structs import replace

from npu_tui.analysis.occupancy import counter_loads
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.errors import InputError
from npu_tui.model.isolation import IsolatedRun, Isolation
from npu_tui.model.language import tr
from npu_tui.model.operators import is_mc2
from npu_tui.model.warnings import CaptureWarning

WARM_UP_LAUNCHES = 5

Preference = Callable[[Kernel], bool]


def with_isolation(
    fused: Sequence[Capture],
    compute_only: Sequence[Capture],
    comm_only: Sequence[Capture],
    chosen: Sequence[Kernel] = (),
) -> tuple[Capture, ...]:
    """`fused`, with the three runs' times on each rank's fused kernel.

    That is the longest of the `chosen`, or else of those named as MC² kernels are, or else of all.
    """
    kernel = _longest(fused, lambda each: each in chosen, is_mc2)
    compute, comm = measure_halves(compute_only, comm_only, like=kernel)
    isolation = Isolation(fused=_measure(fused, kernel), compute=compute, comm=comm)
    warnings = _rank_warnings(isolation)

    def described(each: Kernel) -> Kernel:
        is_fused = _identity(each) == _identity(kernel)
        return replace(each, isolation=isolation, warnings=each.warnings + warnings) if is_fused else each

    return tuple(replace(capture, kernels=tuple(map(described, capture.kernels))) for capture in fused)


def measure_halves(
    compute_only: Sequence[Capture], comm_only: Sequence[Capture], like: Kernel | None = None
) -> tuple[IsolatedRun, IsolatedRun]:
    """Each half is the fused kernel with the other half switched off, or the plain operator in its place."""
    same: tuple[Preference, ...] = (
        lambda each: like is not None and _identity(each) == _identity(like),
        lambda each: like is not None and each.name == like.name,
        is_mc2,
    )
    compute = _longest(
        compute_only,
        *same,
        lambda each: each.kind in ("cube", "mix"),
        lambda each: each.kind not in ("communication", "aicpu"),
    )
    comm = _longest(comm_only, *same, lambda each: each.kind == "communication")
    return _measure(compute_only, compute), _measure(comm_only, comm)


def _identity(kernel: Kernel) -> tuple[str, str, str | None]:
    return kernel.name, kernel.shapes, kernel.kind


def _longest(captures: Sequence[Capture], *preferences: Preference) -> Kernel:
    """By the time of all ranks, among the kernels of the first preference that any of them meets."""
    timed = [kernel for capture in captures for kernel in capture.kernels if kernel.duration_us]
    if not timed:
        raise InputError(captures[0].path, tr("holds no kernel with a time"))
    preferred = next(filter(None, ([*filter(prefers, timed)] for prefers in preferences)), timed)
    totals: dict[object, float] = defaultdict(float)
    for kernel in preferred:
        totals[_identity(kernel)] += kernel.total_us or 0
    return max(preferred, key=lambda kernel: totals[_identity(kernel)])


def _measure(captures: Sequence[Capture], like: Kernel) -> IsolatedRun:
    """A rank is one device of one capture."""
    by_rank: dict[tuple[Capture, int | None], list[Kernel]] = defaultdict(list)
    for capture in captures:
        for kernel in capture.kernels:
            if _identity(kernel) == _identity(like) and kernel.duration_us:
                by_rank[capture, kernel.device].append(kernel)
    stated = [_stated_rank(*key) for key in by_rank]
    numbers = [number for number, count in Counter(stated).items() if number is not None and count == 1]
    ranks = numbers if len(numbers) == len(stated) else range(len(stated))
    of_all_ranks = chain.from_iterable(by_rank.values())
    loads = list(chain.from_iterable(map(_mte2_busy_pcts, of_all_ranks)))
    return IsolatedRun(
        like.name,
        dict(sorted(zip(ranks, map(_mean_us, by_rank.values()), strict=True))),
        max(loads, default=None),
    )


def _stated_rank(capture: Capture, device: int | None) -> int | None:
    rank = capture.application.rank if capture.application else None
    return rank.id if rank else device


def _mean_us(kernels: Sequence[Kernel]) -> float:
    """A summary table has only a kernel's mean, which then stands for its launches."""
    recorded_us: list[float] = []
    for kernel in kernels:
        recorded_us += kernel.durations_us.tolist() or [kernel.duration_us or 0.0]
    launches = [us for us in recorded_us if us > 0]
    warm = launches[WARM_UP_LAUNCHES:] or launches
    return sum(warm) / len(warm)


def _mte2_busy_pcts(kernel: Kernel) -> list[float]:
    """MTE2's share on the side that loads the matrices."""
    if kernel.counters is None or kernel.counters.distrust:
        return []
    working = [load for load in counter_loads(kernel) if not load.idle and "MTE2" in load.busy_pct]
    on_cube = [load for load in working if load.side == "cube"]
    return [load.busy_pct["MTE2"] for load in on_cube or working]


def _rank_warnings(isolation: Isolation) -> tuple[CaptureWarning, ...]:
    fused, compute, comm = (len(run.ranks_us) for run in (isolation.fused, isolation.compute, isolation.comm))
    if fused == compute == comm:
        return ()
    message = tr(
        "The runs have different numbers of ranks: {fused} fused, {compute} for compute alone and {comm} "
        "for communication alone. A slow rank may be missing.",
        fused=fused,
        compute=compute,
        comm=comm,
    )
    return (CaptureWarning("isolation_ranks_differ", message),)
