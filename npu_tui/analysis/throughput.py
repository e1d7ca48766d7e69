"""What a simulator's sampled throughput (PMSampling) adds up to, over all cores."""

import numpy as np
from msgspec import Struct

from npu_tui.model.capture import Kernel
from npu_tui.model.trace import PS_PER_US, CounterTrack

_PS_PER_S = PS_PER_US * 10**6
_BYTES_PER_GB = 2**30


class SampledPath(Struct, frozen=True):
    path: str
    """The simulator's name, such as `GM_TO_UB`."""
    bytes: float
    active_gbps: float
    """The mean over the samples in which data moved."""
    highest_gbps: float


def sampled_paths(kernel: Kernel) -> tuple[SampledPath, ...]:
    """Those on which anything moved."""
    tracks = kernel.trace.counter_tracks if kernel.trace else ()
    paths = [_add_up(track) for track in tracks if track.is_bandwidth]
    return tuple(filter(None, paths))


def _add_up(track: CounterTrack) -> SampledPath | None:
    """The last sample of a whole trace is 0, and only ends the one before it."""
    seconds, rates = np.diff(track.time) / _PS_PER_S, track.value[:-1]
    moving = (rates > 0) & (seconds > 0)
    if not moving.any():
        return None
    moved = float(rates[moving] @ seconds[moving])
    active = moved / float(seconds[moving].sum())
    return SampledPath(track.name, moved, active / _BYTES_PER_GB, float(rates.max()) / _BYTES_PER_GB)
