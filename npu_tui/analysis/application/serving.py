"""What matters to someone who serves a model: weights that stream from memory, and waiting for experts."""

from collections.abc import Mapping

import numpy as np
from msgspec import Struct

from npu_tui.analysis.application.collectives import CommunicationSplit
from npu_tui.analysis.application.totals import LaunchTotal
from npu_tui.analysis.floor.cold import step_floor_us
from npu_tui.analysis.floor.least_time import Floor
from npu_tui.model.application import UNKNOWN
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.operators import exchanges_tokens, holds_exchange, trains

_NARROWEST_BITS = 4


class WeightStream(Struct, frozen=True):
    """Matmuls whose floor is the time that memory needs for their weights."""

    reached_pct: float
    """Their floors, as a share of their time."""
    saves_us: float
    """If weights of half the bits were read at the same rate."""
    bits: int
    """Of the weights of the longest."""


class ExpertExchange(Struct, frozen=True):
    """Dispatch and combine, where no compute runs beside them."""

    exposed_us: float
    wait_us: float
    first_wait_us: float | None
    """In the first dispatch of each step, which waits for a rank that starts the step late.

    None where only sums are known.
    """


def streaming_kernels(capture: Capture, floors: Mapping[int, Floor]) -> list[int]:
    """A user's own matmul can be tuned, and keeps its own verdict."""
    if trains(capture.kernels):
        return []
    matmuls = (index for index, floor in floors.items() if floor.streams_weights and floor.matmul)
    return [index for index in matmuls if not _is_users(capture.kernels[index])]


def _is_users(kernel: Kernel) -> bool:
    operator = kernel.operator or ""
    return kernel.own or not operator[:1].isupper() or "custom" in operator.lower()


def weight_stream(
    capture: Capture, launches: LaunchTotal, floors: Mapping[int, Floor]
) -> WeightStream | None:
    if not launches.total_us:
        return None
    floor_us = time_us = saves_us = 0.0
    for part in launches.parts:
        floor, kernel = floors[part.kernel], capture.kernels[part.kernel]
        floor_us += kernel.launches * floor.us
        time_us += kernel.total_us or 0
        if _weight_bits(floor) > _NARROWEST_BITS:
            saves_us += part.total_us / 2
    return WeightStream(100 * floor_us / time_us, saves_us, _weight_bits(floors[launches.parts[0].kernel]))


def _weight_bits(floor: Floor) -> int:
    return floor.matmul.weight_bits if floor.matmul else 0


def weights_floor_us(capture: Capture, step: int) -> float | None:
    """The time that memory needs for the step's weights and caches. None where L2 holds them."""
    launches = capture.application and capture.application.launches
    if not launches:
        return None
    is_own = (launches.step == step) & (launches.device == 0) & (launches.kernel != UNKNOWN)
    indexes, counts = np.unique(launches.kernel[is_own], return_counts=True)
    kernels = [capture.kernels[index] for index in indexes.tolist()]
    return step_floor_us(zip(kernels, counts.tolist(), strict=True)) or None


def expert_exchange(communication: CommunicationSplit | None) -> ExpertExchange | None:
    every = communication.calls if communication else ()
    calls = [each for each in every if exchanges_tokens(each.call.kind) or holds_exchange(each.call.kind)]
    if not calls:
        return None
    firsts = [each for each in calls if each.call.sequence == 0 and "dispatch" in each.call.kind.lower()]
    is_listed = any(each.call.launch is not None for each in calls)
    return ExpertExchange(
        exposed_us=sum(each.exposed_us for each in calls),
        wait_us=sum(each.exposed(each.likely_wait_us) for each in calls),
        first_wait_us=sum(each.exposed(each.likely_wait_us) for each in firsts) if is_listed else None,
    )
