"""Each step as head, layers and tail, in groups that are alike: a prefill is not pooled with a decode."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Literal

import numpy as np
from msgspec import Struct

from npu_tui.analysis.application.layers import LayerRuns, layer_runs
from npu_tui.analysis.application.steps import rows_by_value
from npu_tui.model.application import UNKNOWN, Launches, TaskClass
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.intervals import Intervals, Ticks
from npu_tui.model.operators import operator_named
from npu_tui.model.tensors import dimensions
from npu_tui.model.trace import PS_PER_US

Apart = Literal["first", "cut off"]
_BATCHED = re.compile(r"(Transpose\w*)?Batch")
_LAST_TASKS = 8
_OTHER_WORK = 2
"""Without shapes, steps whose compute differs by this factor are taken to have other token counts."""


class StepParts(Struct, frozen=True, kw_only=True):
    step: int
    tokens: int | None
    """The rows of its hidden state. None without shapes."""
    time_us: float
    """From the end of the step before it, or else from its first task, to the end of its last task."""
    head_us: float
    """Until the first layer starts. With `layers_us` and `tail_us` it adds up to `time_us`."""
    layers_us: float
    tail_us: float
    """All else: the output head and sampling or, in training, the loss and the optimizer."""
    layers: int
    """In one forward pass. 0 where nothing repeats."""
    ends_in_a_layer: bool
    """As each step of a pipeline's early stage does, and one that the capture cuts off."""
    passes: int
    """Forward and backward ones."""
    compute_us: float
    idle_us: float
    idle_in_layers_us: float


class StepGroup(Struct, frozen=True):
    steps: tuple[StepParts, ...]
    """In order of number."""
    apart: Apart | None = None
    """Why it is one step alone. The first pays for warming up, and the last may be only partly recorded."""

    @property
    def typical(self) -> StepParts:
        """The step of median length. It is a real one, so that its parts add up."""
        return sorted(self.steps, key=lambda each: each.time_us)[(len(self.steps) - 1) // 2]

    @property
    def tokens(self) -> int | None:
        return self.steps[0].tokens

    @property
    def total_us(self) -> float:
        return sum(each.time_us for each in self.steps)


def group_steps(capture: Capture) -> tuple[StepGroup, ...]:
    """Of the first device. The group with the most steps leads, and those set apart come last."""
    steps = _measure_steps(capture)
    if len(steps) < 2:
        return tuple(StepGroup((each,), "cut off" if each.ends_in_a_layer else None) for each in steps)
    first, *others = steps
    apart = [StepGroup((first,), "first")]
    if len(others) > 1 and _is_cut_off(others[-1], others[:-1]):
        apart.append(StepGroup((others.pop(),), "cut off"))
    by_tokens = defaultdict(list)
    for step in others:
        by_tokens[step.tokens, step.layers].append(step)
    groups = []
    for (tokens, layers), alike in by_tokens.items():
        groups += _by_compute(alike) if layers and tokens is None else [StepGroup(tuple(alike))]
    groups.sort(key=lambda group: (-len(group.steps), -group.total_us))
    return (*groups, *apart)


def _is_cut_off(last: StepParts, earlier: Sequence[StepParts]) -> bool:
    has_fewer_layers = last.layers < min(each.layers for each in earlier)
    return has_fewer_layers or (last.ends_in_a_layer and not earlier[-1].ends_in_a_layer)


def _by_compute(steps: Sequence[StepParts]) -> list[StepGroup]:
    bands: list[list[StepParts]] = []
    for step in sorted(steps, key=lambda each: each.compute_us):
        if not bands or step.compute_us > _OTHER_WORK * bands[-1][-1].compute_us:
            bands.append([])
        bands[-1].append(step)
    return [StepGroup(tuple(sorted(band, key=lambda each: each.step))) for band in bands]


def _measure_steps(capture: Capture) -> list[StepParts]:
    launches = capture.application and capture.application.launches
    if not launches or launches.start is None or (launches.step == UNKNOWN).all():
        return []
    runs = layer_runs(launches)
    runs_of_step = rows_by_value(launches.step[runs.first_row])
    tokens = _tokens_in_layers(capture.kernels, launches)
    steps: list[StepParts] = []
    ended: dict[int, int] = {}
    for number, rows in rows_by_value(np.where(launches.device == 0, launches.step, UNKNOWN)).items():
        start = launches.start[rows]
        end = start + launches.duration[rows]
        ended[number] = int(end.max())
        began = min(int(start[0]), ended.get(number - 1, int(start[0])))
        own_runs = runs_of_step.get(number, rows[:0])
        passes = _passes(runs, own_runs)
        time, head = ended[number] - began, int(passes.start[0]) - began if len(passes) else 0
        busy = Intervals.merged(start, end)
        computes = launches.task_class[rows] != TaskClass.COMMUNICATION
        busy_in_layers = int((busy.covered_until(passes.end) - busy.covered_until(passes.start)).sum())
        steps.append(
            StepParts(
                step=number,
                tokens=_usual_tokens(launches, rows, tokens),
                time_us=time / PS_PER_US,
                head_us=head / PS_PER_US,
                layers_us=passes.total / PS_PER_US,
                tail_us=(time - head - passes.total) / PS_PER_US,
                layers=_forward_layers(runs, own_runs),
                ends_in_a_layer=_ends_in_a_layer(launches, rows),
                passes=int(np.count_nonzero(runs.layer[own_runs] == 0)),
                compute_us=Intervals.merged(start[computes], end[computes]).total / PS_PER_US,
                idle_us=(time - busy.total) / PS_PER_US,
                idle_in_layers_us=(passes.total - busy_in_layers) / PS_PER_US,
            )
        )
    return steps


def _passes(runs: LayerRuns, chosen: Ticks) -> Intervals:
    return Intervals.merged(runs.start[chosen], runs.end[chosen])


def _forward_layers(runs: LayerRuns, chosen: Ticks) -> int:
    forward = chosen[~runs.is_backward[chosen]]
    return int(runs.layer[forward].max(initial=UNKNOWN)) + 1


def _ends_in_a_layer(launches: Launches, rows: Ticks) -> bool:
    """Its last tasks are all of kernels that layers launch, with no output head or sampler among them."""
    kernels = launches.kernel[rows]
    in_layers = kernels[(launches.layer[rows] != UNKNOWN) & ~launches.is_backward[rows]]
    return set(kernels[-_LAST_TASKS:].tolist()).issubset(in_layers.tolist())


def _usual_tokens(launches: Launches, rows: Ticks, tokens: Ticks) -> int | None:
    in_layers = rows[(launches.layer[rows] != UNKNOWN) & ~launches.is_backward[rows]]
    counts = Counter(tokens[launches.kernel[in_layers]].tolist())
    del counts[0]
    return max(counts, key=counts.__getitem__, default=None)


def _tokens_in_layers(kernels: Sequence[Kernel], launches: Launches) -> Ticks:
    """For each kernel, and last for `UNKNOWN`. Those that no step's layer launches have 0."""
    in_layers = (launches.layer != UNKNOWN) & (launches.step != UNKNOWN) & (launches.kernel != UNKNOWN)
    tokens = np.zeros(len(kernels) + 1, np.int64)
    for index in np.flatnonzero(np.bincount(launches.kernel[in_layers])).tolist():
        tokens[index] = _tokens(kernels[index])
    return tokens


def _tokens(kernel: Kernel) -> int:
    """The rows of a plain matmul, or 0. Those of a grouped one are capacity, and of a batched one heads."""
    operator = kernel.operator or ""
    is_plain = operator_named(operator).cube == "matmul" and not _BATCHED.match(operator)
    output = next((each for each in kernel.tensors if each.role == "output"), None)
    if not is_plain or output is None or "NZ" in output.format or not (sides := dimensions(output.shape)):
        return 0
    return math.prod(sides[:-1])
