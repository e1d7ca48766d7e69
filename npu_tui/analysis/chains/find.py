"""A run's chains, each with its floor and the call that replaces it."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct

from npu_tui.analysis.chains.patterns import FusedCall, Pattern, built_in_patterns
from npu_tui.analysis.chains.search import ChainPlaces, ChainSearch, Flags, Places, type_of
from npu_tui.analysis.floor.least_time import LAUNCH_US, Floor, kernel_floor, terms_of
from npu_tui.analysis.floor.rates import Rates, rates_of
from npu_tui.analysis.floor.work import Workload
from npu_tui.model.application import Launches
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.chips import FAMILIES, Family
from npu_tui.model.counters import Values
from npu_tui.model.language import in_sequence, tr
from npu_tui.model.operators import trains
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.tensors import SizedTensor, data_type, sized_tensors
from npu_tui.model.trace import PS_PER_US

_CHIP_NAMES: dict[Family, str] = {"910a": "910", "a2": "A2", "a3": "A3", "a5": "950"}


class Chain(Struct, frozen=True, eq=False, kw_only=True):
    """All repeats of one pattern that get the same advice."""

    pattern: str
    title: str
    count: int
    total_us: float
    floor_us: float | None
    """Of all repeats, fused. None without shapes or the chip's rates."""
    saves_us: float
    """At most. Without a floor, each repeat is taken to last as long as its longest task."""
    replace_with: str | None
    """None where no call suits the chip, the tensors, or training."""
    advice: str | None
    """None where there is nothing to advise."""
    types: tuple[str, ...]
    """Of its first repeat."""
    rows: Places
    """Into `Launches`. No row is in two chains."""


class _Run(Struct, frozen=True, eq=False):
    kernels: Sequence[Kernel]
    launches: Launches
    family: Family | None
    rates: Rates | None
    trains: bool


class _Priced(Struct, frozen=True, eq=False):
    """Some repeats, with one value for each."""

    rows: Places
    types: tuple[str, ...]
    total_us: Values
    longest_us: Values
    floor_us: Values
    """NaN where it is not known."""


def find_chains(
    capture: Capture, extra: Sequence[Pattern] = (), monitor: Monitor = UNWATCHED
) -> tuple[Chain, ...]:
    """The longest first. `extra` patterns go before the built-in ones, and replace those with their id."""
    launches = capture.application.launches if capture.application else None
    if not launches or not capture.kernels:
        return ()
    run, search = _run_of(capture, launches), ChainSearch(capture.kernels, launches)
    patterns = {pattern.id: pattern for pattern in extra}
    for pattern in built_in_patterns():
        patterns.setdefault(pattern.id, pattern)
    chains: list[Chain] = []
    for pattern in patterns.values():
        monitor.check()
        found = list(filter(None, (search.take(pattern, steps) for steps in pattern.spellings)))
        if sum(len(repeats.mains) for repeats in found) >= pattern.least_count:
            chains += _chains_of(run, pattern, found)
    return tuple(sorted(chains, key=lambda chain: -chain.total_us))


def _run_of(capture: Capture, launches: Launches) -> _Run:
    is_training = trains(capture.kernels)
    for kernel in capture.kernels:
        if kernel.chip and kernel.runs_on_cores:
            return _Run(capture.kernels, launches, kernel.chip.family, rates_of(kernel), is_training)
    return _Run(capture.kernels, launches, None, None, is_training)


def _chains_of(run: _Run, pattern: Pattern, found: Sequence[ChainPlaces]) -> Iterator[Chain]:
    by_call: dict[FusedCall | None, list[_Priced]] = {}
    for repeats in found:
        calls = {main: _call_for(run, pattern, main) for main in dict.fromkeys(repeats.mains)}
        for call in dict.fromkeys(calls.values()):
            chosen = np.array([calls[main] == call for main in repeats.mains])
            by_call.setdefault(call, []).append(_priced(run, pattern, repeats, chosen))
    for call, parts in by_call.items():
        total_us = sum(float(part.total_us.sum()) for part in parts)
        floor_us = sum(float(part.floor_us.sum()) for part in parts)
        longest_us = sum(float(part.longest_us.sum()) for part in parts)
        has_floor = floor_us <= total_us
        yield Chain(
            pattern=pattern.id,
            title=tr(pattern.title),
            count=sum(len(part.total_us) for part in parts),
            total_us=total_us,
            floor_us=floor_us if has_floor else None,
            saves_us=total_us - (floor_us if has_floor else longest_us),
            replace_with=call.name if call else None,
            advice=_advice(run, pattern, call),
            types=parts[0].types,
            rows=np.concatenate([part.rows for part in parts]),
        )


def _call_for(run: _Run, pattern: Pattern, main: SizedTensor | None) -> FusedCall | None:
    """What is not known rules no call out."""
    for call in pattern.calls:
        if call.only_in and (call.only_in == "training") != run.trains:
            continue
        if run.family and call.chips and run.family not in call.chips:
            continue
        if main and call.last_side and not call.last_side[0] <= main.shape[-1] <= call.last_side[1]:
            continue
        if main and call.dtypes and main.dtype not in map(data_type, call.dtypes):
            continue
        return call
    return None


def _advice(run: _Run, pattern: Pattern, call: FusedCall | None) -> str | None:
    if call is None:
        return tr(pattern.advice) if pattern.advice else None
    sentences = [tr("Replace it with {call}.", call=call.name), tr(call.limits) if call.limits else None]
    if run.family is None and call.chips:
        chips = ", ".join(_CHIP_NAMES.get(family) or FAMILIES[family].label for family in call.chips)
        sentences.append(tr("It exists on these chips: {chips}.", chips=chips))
    return in_sequence(sentences)


def _priced(run: _Run, pattern: Pattern, repeats: ChainPlaces, chosen: Flags) -> _Priced:
    """A fused operator still does the cube's work, reads the weights, and moves its own tensors."""
    kernel = run.launches.kernel[repeats.rows]
    times_us = run.launches.duration[repeats.rows] / PS_PER_US
    firsts = np.flatnonzero(np.diff(repeats.repeat, prepend=-1))
    present, index = np.unique(kernel, return_inverse=True)
    members = [run.kernels[each] for each in present.tolist()]
    cube_us = np.add.reduceat(np.array([_cube_part_us(each) for each in members])[index], firsts)
    bits = np.minimum.reduceat(np.array([_narrowest_bits(each) for each in members])[index], firsts)
    sizes = [
        (main.elements if main else 0, each) for main, each in zip(repeats.mains, bits.tolist(), strict=True)
    ]
    moving_us = {size: _moving_us(run.rates, pattern.moves * size[0] * size[1] / 8) for size in set(sizes)}
    floor_us = np.maximum(cube_us, [moving_us[size] for size in sizes])
    in_first = kernel[repeats.repeat == chosen.argmax()]
    return _Priced(
        rows=repeats.rows[chosen[repeats.repeat]],
        types=tuple(type_of(run.kernels[each]) for each in in_first.tolist()),
        total_us=np.add.reduceat(times_us, firsts)[chosen],
        longest_us=np.maximum.reduceat(times_us, firsts)[chosen],
        floor_us=floor_us[chosen],
    )


def _cube_part_us(kernel: Kernel) -> float:
    """What fusing cannot take from a task. NaN without shapes."""
    if not kernel.tensors:
        return np.nan
    floor = kernel_floor(kernel)
    if not isinstance(floor, Floor):
        return 0
    return floor.us if floor.streams_weights else floor.cube_us or 0


def _narrowest_bits(kernel: Kernel) -> int:
    """Of its floating-point tensors. A fused operator does not widen them in memory."""
    tensors = sized_tensors(kernel.tensors, "input") + sized_tensors(kernel.tensors, "output")
    return min((each.dtype.bits for each in tensors if each.dtype.short in ("fp16", "bf16")), default=32)


def _moving_us(rates: Rates | None, moved_bytes: float) -> float:
    if rates is None or not rates.gm_bytes_per_us:
        return np.nan
    return max([LAUNCH_US, *terms_of(Workload(round(moved_bytes), 0), rates).values()])
