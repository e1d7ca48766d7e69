"""A model's layers as they ran, and one typical layer as a list of its tasks."""

from collections.abc import Collection

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from npu_tui.model.application import UNKNOWN, Launches
from npu_tui.model.capture import Capture
from npu_tui.model.intervals import Ticks
from npu_tui.model.trace import PS_PER_US, Indexes


class LayerRuns(Struct, frozen=True, eq=False):
    """One row for each time that the first device ran a layer."""

    rows: Ticks
    """Into `Launches`: the tasks of all of them, in order."""
    first: Ticks
    """Into `rows`."""
    start: Ticks
    end: Ticks
    """Where the next layer starts. The last of a pass ends with its tasks."""
    layer: Indexes
    is_backward: NDArray[np.bool_]

    @property
    def first_row(self) -> Ticks:
        return self.rows[self.first]

    @property
    def tasks(self) -> Ticks:
        return np.diff(self.first, append=len(self.rows))


class LayerTask(Struct, frozen=True):
    kernel: int
    """Into `Capture.kernels`, or `UNKNOWN`."""
    start: int
    """In ticks."""
    time_us: float
    gap_us: float
    """How long the device ran nothing after it."""
    is_backward: bool


class TypicalLayer(Struct, frozen=True):
    """Of the layers with the usual number of tasks, the one of median length."""

    count: int
    """The layers of one pass."""
    layer: int
    """From 0, in the order in which they ran."""
    step: int | None
    time_us: float
    tasks: tuple[LayerTask, ...]


def layer_runs(launches: Launches) -> LayerRuns:
    """For launches with start times."""
    assert launches.start is not None
    rows = np.flatnonzero((launches.layer != UNKNOWN) & (launches.device == 0))
    key = 2 * launches.layer[rows] + launches.is_backward[rows]
    first = np.flatnonzero(np.diff(key, prepend=UNKNOWN))
    start, layer = launches.start[rows[first]], launches.layer[rows[first]]
    end = np.maximum.reduceat(launches.start[rows] + launches.duration[rows], first)
    goes_on = np.flatnonzero(np.diff(layer) == 1)
    end[goes_on] = start[goes_on + 1]
    return LayerRuns(rows, first, start, end, layer, launches.is_backward[rows[first]])


def typical_layer(capture: Capture, steps: Collection[int], *, backward: bool = False) -> TypicalLayer | None:
    """Among those of the `steps`, or of the whole run if none are given."""
    launches = capture.application and capture.application.launches
    if not launches or launches.start is None or (backward and not launches.is_backward.any()):
        return None
    runs = layer_runs(launches)
    is_wanted = runs.is_backward == backward
    if steps:
        is_wanted &= np.isin(launches.step[runs.first_row], list(steps))
    if not is_wanted.any():
        return None
    sizes = runs.tasks
    usual = np.flatnonzero(is_wanted & (sizes == np.bincount(sizes[is_wanted]).argmax()))
    by_length = usual[np.argsort(runs.end[usual] - runs.start[usual], kind="stable")]
    chosen = int(by_length[(len(usual) - 1) // 2])
    rows = runs.rows[runs.first[chosen] :][: sizes[chosen]]
    start, duration = launches.start[rows], launches.duration[rows]
    gaps = (np.append(start[1:], runs.end[chosen]) - np.maximum.accumulate(start + duration)).clip(min=0)
    columns = (launches.kernel[rows], start, duration / PS_PER_US, gaps / PS_PER_US)
    tasks = zip(*(column.tolist() for column in columns), strict=True)
    step = int(launches.step[rows[0]])
    return TypicalLayer(
        count=int(runs.layer[is_wanted].max()) + 1,
        layer=int(runs.layer[chosen]),
        step=None if step == UNKNOWN else step,
        time_us=int(runs.end[chosen] - runs.start[chosen]) / PS_PER_US,
        tasks=tuple(
            LayerTask(kernel, at, time_us, gap_us, backward) for kernel, at, time_us, gap_us in tasks
        ),
    )
