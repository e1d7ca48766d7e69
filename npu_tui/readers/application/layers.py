"""A model's layers, found from what repeats: no profiler records them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from npu_tui.model.arrays import median, unique
from npu_tui.model.trace import Indexes
from npu_tui.readers.application.repeats import MATMULS, Duty, Places, TaskSequence

_MATMULS_BETWEEN_LAYERS = 2
"""Attention's output projection, and the next layer's input. Closer attention tasks are parts of one."""
_LEAST_MATMULS_OF_A_LAYER = 3
_MOST_MATMULS_OF_A_LAYER = 16
_IN_MOST_LAYERS = 0.75
_RARE = 0.34
_LEAST_RARE_TYPES = 3
_PASSES_SAMPLED = 9
_LAYERS_TRIED = 8
_NEARLY_WHOLE = 0.75


class LayerPass(NamedTuple):
    """One run through the layers, forward or backward."""

    cuts: Places
    """Where each layer starts, and then where the last one stops."""
    is_backward: bool

    @property
    def layers(self) -> int:
        return len(self.cuts) - 1


def find_passes(tasks: TaskSequence, step: Indexes, sends: Places) -> list[LayerPass]:
    """In order. A draft model's few layers are no pass.

    `step` is each task's, where it is recorded. A send or a receive follows each task of `sends`.
    """
    forward = _one_per_layer(tasks, tasks.places(Duty.ATTENTION))
    backward = _one_per_layer(tasks, tasks.places(Duty.ATTENTION_GRADIENT))
    if not len(forward):
        forward = _one_per_layer(tasks, _softmaxes_of_attention(tasks))
    if not len(forward):
        forward = _unnamed_layers(tasks)
    forward = _without_recomputed(forward, backward)
    if len(forward) < 2:
        return []
    ends_pass = _is_interrupted(forward, backward, step) | _holds_a_head(tasks, forward)
    if not ends_pass.any():
        ends_pass = _holds_rare_work(tasks, forward, sends)
    passes = _passes(tasks, forward, ends_pass, is_backward=False)
    if passes and len(backward) > 1:
        ends_pass = _is_interrupted(backward, forward, step)
        # The backward passes of two micro-batches may follow one another.
        layers = max(each.layers for each in passes)
        if len(backward) % layers == 0:
            ends_pass[layers - 1 :: layers] = True
        passes += _passes(tasks, backward, ends_pass, is_backward=True)
    return sorted(passes, key=lambda each: int(each.cuts[0]))


def _one_per_layer(tasks: TaskSequence, marks: Places) -> Places:
    """None where too little lies between them for a layer, as in a test of attention."""
    matmuls = tasks.counts_between(marks, *MATMULS)
    is_apart = matmuls >= _MATMULS_BETWEEN_LAYERS
    if not is_apart.any() or median(matmuls[is_apart]) < _LEAST_MATMULS_OF_A_LAYER:
        return marks[:0]
    return marks[np.append(True, is_apart)]


def _softmaxes_of_attention(tasks: TaskSequence) -> Places:
    """Attention that is written by hand has its softmax between two batched matmuls."""
    softmaxes, matmuls = tasks.places(Duty.SOFTMAX), tasks.places(*MATMULS)
    is_batched = np.pad(tasks.duty[matmuls] == Duty.BATCH_MATMUL, 1)
    before = np.searchsorted(matmuls, softmaxes)
    return softmaxes[is_batched[before] & is_batched[before + 1]]


def _unnamed_layers(tasks: TaskSequence) -> Places:
    """Attention may be a user's kernel of any name. What repeats is a layer if it is built as one."""
    marks = tasks.period_marks()
    if len(marks) < 2:
        return marks[:0]
    matmuls, norms, ends = (
        median(tasks.counts_between(marks, *duties))
        for duties in (MATMULS, (Duty.NORM,), (Duty.EMBEDDING, Duty.SAMPLER, Duty.OPTIMIZER))
    )
    is_layer = norms and matmuls <= _MOST_MATMULS_OF_A_LAYER and ends < 1
    return marks if is_layer else marks[:0]


def _without_recomputed(forward: Places, backward: Places) -> Places:
    """A forward attention that is alone between two gradients is recomputed in a backward layer."""
    gradients_before = np.searchsorted(backward, forward)
    is_alone = np.bincount(gradients_before)[gradients_before] == 1
    return forward[~(is_alone & (gradients_before > 0) & (gradients_before < len(backward)))]


def _is_interrupted(marks: Places, opposite: Places, step: Indexes) -> NDArray[np.bool_]:
    """Between which marks a recorded step ends, or a pass in the other direction runs."""
    turns: NDArray[np.bool_] = np.diff(np.searchsorted(opposite, marks)) > 0
    return turns | (np.diff(step[marks]) != 0)


def _passes(
    tasks: TaskSequence, marks: Places, ends_pass: NDArray[np.bool_], *, is_backward: bool
) -> list[LayerPass]:
    groups = _without_drafts(np.split(marks, np.flatnonzero(ends_pass) + 1))
    if not groups:
        return []
    lead = _usual_lead(tasks, groups)
    return [LayerPass(_with_stop(tasks, _starts(tasks, group, lead), group), is_backward) for group in groups]


def _holds_a_head(tasks: TaskSequence, marks: Places) -> NDArray[np.bool_]:
    """Between which marks a pass ends. What most layers do, such as gathering experts' tokens, ends none."""
    holds = np.zeros(len(marks) - 1, bool)
    ends = tasks.places(Duty.EMBEDDING, Duty.SAMPLER, Duty.OPTIMIZER)
    for each in unique(tasks.types[ends]).tolist():
        own = np.diff(np.searchsorted(ends[tasks.types[ends] == each], marks)) > 0
        if own.mean() < _IN_MOST_LAYERS:
            holds |= own
    return holds


def _holds_rare_work(tasks: TaskSequence, marks: Places, sends: Places) -> NDArray[np.bool_]:
    """Without an embedding or a sampler, a step still starts with work of its own.

    A pipeline's middle stage receives its input, and a model of images makes its patches by a convolution.
    """
    stretches = len(marks) - 1
    if len(unique(tasks.types[marks])) > 1:
        return np.zeros(stretches, bool)
    stretch = np.repeat(np.arange(stretches), np.diff(marks))
    # `np.unique` hashes, which is many times slower than sorting where most values differ.
    pairs = np.sort(tasks.types[marks[0] : marks[-1]].astype(np.int64) * stretches + stretch)
    types, stretch = np.divmod(pairs[np.diff(pairs, prepend=-1) != 0], stretches)
    is_rare = np.bincount(types)[types] <= _RARE * stretches
    holds: NDArray[np.bool_] = np.bincount(stretch[is_rare], minlength=stretches) >= _LEAST_RARE_TYPES
    for openers in (sends, tasks.places(Duty.CONVOLUTION)):
        opens = np.diff(np.searchsorted(openers, marks)) > 0
        if opens.mean() <= _RARE:
            holds |= opens
    # Leading dense layers are rare too, but steps are evenly spaced, and one alone shows no rhythm.
    spacings = unique(np.diff(np.flatnonzero(holds)))
    return holds & (len(spacings) == 1 and spacings[0] > 1)


def _without_drafts(groups: list[Places]) -> list[Places]:
    """A short pass at either end of the capture may be a whole one that was cut off."""
    sizes = np.array([len(group) for group in groups])
    usual = median(np.repeat(sizes, sizes))
    is_kept = 2 * sizes >= usual
    longest_draft = sizes[1:-1][~is_kept[1:-1]].max(initial=1)
    is_kept[[0, -1]] |= sizes[[0, -1]] > longest_draft
    is_kept &= sizes > 1
    return [group for group, kept in zip(groups, is_kept.tolist(), strict=True) if kept]


def _usual_lead(tasks: TaskSequence, groups: list[Places]) -> int:
    """How many tasks a layer starts before its mark: as many as a pass's first layer is like its second."""
    leads = []
    for group in groups[-_PASSES_SAMPLED:]:
        first, second = group[:2].tolist()
        leads.append(tasks.alike_before(first, second, second - first - 1))
    return sorted(leads)[len(leads) // 2]


def _starts(tasks: TaskSequence, marks: Places, lead: int) -> Places:
    """Layers differ in length, so each starts at the n-th launch of one kernel before its mark."""
    earliest = np.append(max(marks[0] - lead, 0), marks[:-1] + 1)
    by_count = np.maximum(marks - lead, earliest)
    opening = tasks.kernel[by_count[1] : marks[1]]
    if not len(opening):
        return by_count
    openers = earliest[0] + np.flatnonzero(tasks.kernel[earliest[0] : marks[-1]] == opening[0])
    nth_before = np.searchsorted(openers, marks) - np.count_nonzero(opening == opening[0])
    starts = openers[nth_before.clip(min=0)]
    return np.where((nth_before >= 0) & (starts >= earliest), starts, by_count)


def _with_stop(tasks: TaskSequence, starts: Places, marks: Places) -> Places:
    """The last layer ends as the one most like it does. If the capture ends within it, it is left out."""
    last, matches = int(marks[-1]), []
    for mark, stop in zip(
        marks[:-1][-_LAYERS_TRIED:].tolist(), starts[1:][-_LAYERS_TRIED:].tolist(), strict=True
    ):
        same = tasks.alike_from(mark, last, stop - mark)
        matches.append((same / (stop - mark), same))
    share, same = max(matches)
    if last + same == len(tasks) and share < _NEARLY_WHOLE:
        return starts
    return np.append(starts, last + max(same, 1))
