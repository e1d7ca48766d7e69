"""Each launch's step and layer. Steps come from the files' markers or, without any, from what repeats."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from npu_tui.model.application import (
    NO_TIME,
    UNKNOWN,
    HostCalls,
    Launches,
    StepSums,
    TaskClass,
    is_point_to_point,
)
from npu_tui.model.arrays import unique
from npu_tui.model.capture import Kernel
from npu_tui.model.counters import Values
from npu_tui.model.trace import Indexes
from npu_tui.readers.application.layers import LayerPass, find_passes
from npu_tui.readers.application.repeats import Duty, Places, TaskSequence
from npu_tui.readers.application.timeline import StepMarker

_LEAST_TYPES_OF_A_STEP = 8
"""Fewer that repeat are a test program's loop."""
_PAUSE = 0.1
"""Of the longest gap between two passes. The first gap this long after the sampler ends the step."""


def marked_steps(
    launches: Launches, host: HostCalls | None, markers: Sequence[StepMarker], sums: StepSums
) -> Indexes:
    """The table's. Or else the step that asked for the task, which may have ended before the task ran."""
    if (launches.step != UNKNOWN).any():
        return _filled(launches.step)
    if markers and launches.start is not None:
        markers = sorted(markers, key=lambda each: each.start)
        asked = launches.start
        if host and not markers[0].on_device:
            asked = np.where(host.launched == NO_TIME, asked, host.launched)
            asked = np.where(host.called == NO_TIME, asked, host.called)
        place = np.searchsorted([each.start for each in markers], asked, "right")
        return np.array([UNKNOWN, *(each.number for each in markers)], np.int32)[place]
    only = next(iter(sums)) if len(sums) == 1 else None
    if only is not None and 0 <= only < 2**31:
        return np.full(len(launches), only, np.int32)
    return launches.step


def _filled(steps: Indexes) -> Indexes:
    """A row that names no step, between two rows of one step, belongs to it."""
    rows, known = np.flatnonzero(steps == UNKNOWN), np.flatnonzero(steps != UNKNOWN)
    padded, place = np.pad(steps[known], 1, constant_values=UNKNOWN), np.searchsorted(known, rows)
    filled = steps.copy()
    filled[rows] = np.where(padded[place] == padded[place + 1], padded[place], UNKNOWN)
    return filled


def with_structure(launches: Launches, kernels: Sequence[Kernel], gaps_us: Values) -> Launches:
    """With their layers and, if no marker gave any, their steps."""
    is_marked = bool((launches.step != UNKNOWN).any())
    step, layer, is_backward = launches.step.copy(), launches.layer.copy(), launches.is_backward.copy()
    # Other streams' collectives and AI CPU tasks start at no fixed place among the rest.
    is_in_order = (launches.task_class == TaskClass.AI_CORE) & (launches.kernel != UNKNOWN)
    main_streams = unique(launches.stream[is_in_order])
    is_in_order |= np.isin(launches.stream, main_streams[main_streams != UNKNOWN]) & (
        launches.kernel != UNKNOWN
    )
    is_send = np.array([*map(_is_send, kernels), False])
    for device in unique(launches.device[is_in_order]).tolist():
        own = np.flatnonzero(launches.device == device)
        rows = own[is_in_order[own]]
        tasks = TaskSequence(kernels, launches.kernel[rows])
        # Every other launch goes with the last one in order that started before it.
        place = (np.cumsum(is_in_order[own]) - 1).clip(min=0)
        sends = place[is_send[launches.kernel[own]]]
        passes = [_after_receiving(each, sends) for each in find_passes(tasks, launches.step[rows], sends)]
        numbers, backward = _layer_columns(passes, len(tasks))
        layer[own], is_backward[own] = numbers[place], backward[place]
        # A collective that follows a pass, such as a pipeline's send, is no part of its last layer.
        ends_pass = np.isin(place + 1, [each.cuts[-1] for each in passes])
        layer[own[ends_pass & ~is_in_order[own]]] = UNKNOWN
        if not is_marked and (starts := _step_starts(tasks, passes, np.nan_to_num(gaps_us[rows]))):
            step[own] = np.searchsorted(starts, place, "right")
    inferred = not is_marked and bool((step != UNKNOWN).any())
    return replace(launches, step=step, steps_inferred=inferred, layer=layer, is_backward=is_backward)


def _is_send(kernel: Kernel) -> bool:
    return kernel.kind == "communication" and is_point_to_point(kernel.name)


def _after_receiving(found: LayerPass, sends: Places) -> LayerPass:
    """A pipeline's stage waits for its input before the first layer, unless every layer sends."""
    if found.layers < 2:
        return found
    before, in_first, in_second = np.searchsorted(sends, found.cuts[:3] - (0, 1, 1))
    if in_first == before or in_second > in_first:
        return found
    return found._replace(cuts=np.append(sends[in_first - 1] + 1, found.cuts[1:]))


def _layer_columns(passes: Sequence[LayerPass], length: int) -> tuple[Indexes, np.ndarray]:
    layer, is_backward = np.full(length, UNKNOWN, np.int32), np.zeros(length, bool)
    for each in passes:
        within = slice(each.cuts[0], each.cuts[-1])
        layer[within] = np.repeat(np.arange(each.layers), np.diff(each.cuts))
        is_backward[within] = each.is_backward
    return layer, is_backward


def _step_starts(tasks: TaskSequence, passes: Sequence[LayerPass], gaps_us: Values) -> list[int]:
    """Empty where the tasks do not show steps."""
    if not passes:
        return _repeat_starts(tasks)
    # Micro-batches are passes too, so in training only the optimizer ends a step.
    trains = any(each.is_backward for each in passes) or len(tasks.places(Duty.OPTIMIZER)) > 0
    closers = tasks.places(Duty.OPTIMIZER if trains else Duty.SAMPLER)
    embeddings = tasks.places(Duty.EMBEDDING)
    starts = [0]
    edges = [0]
    for each in passes:
        edges += [int(each.cuts[0]), int(each.cuts[-1])]
    for first, last in zip(edges[::2], [*edges[1::2], len(tasks)], strict=True):
        closer = _last_between(closers, first, last)
        # Before the first pass and after the last, only a closer shows that a part of another step is there.
        if closer is None and (trains or first == 0 or last == len(tasks)):
            continue
        if closer is not None:
            first = closer + 1
        if (embedding := _last_between(embeddings, first, last)) is not None:
            last = embedding
        if first <= last < len(tasks):
            pauses_us = gaps_us[first : last + 1]
            least_us = pauses_us.max() * (1 if closer is None else _PAUSE)
            starts.append(first + int(np.argmax(pauses_us >= least_us)))
    is_one_step = len(closers) > 0 or (len(embeddings) > 0 and not trains)
    return starts if len(starts) > 1 or is_one_step else []


def _last_between(places: Places, first: int, stop: int) -> int | None:
    before = int(np.searchsorted(places, stop))
    if before and places[before - 1] >= first:
        return int(places[before - 1])
    return None


def _repeat_starts(tasks: TaskSequence) -> list[int]:
    """A model without such layers, as a convolutional one, is cut where it starts again."""
    marks = tasks.period_marks()
    if len(marks) < 2 or len(unique(tasks.types[marks[-2] : marks[-1]])) < _LEAST_TYPES_OF_A_STEP:
        return []
    first, second = marks[:2].tolist()
    lead = tasks.alike_before(first, second, int(np.diff(marks).min()) - 1)
    return [0, *(marks[1:] - lead).tolist()]
