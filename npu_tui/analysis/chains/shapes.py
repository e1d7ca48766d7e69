"""Whether some tasks are a chain, by their types and shapes."""

from collections.abc import Sequence

from msgspec import Struct

from npu_tui.analysis.chains.patterns import ANY_TYPE, ChainStep, Size
from npu_tui.model.tensors import SizedTensor, data_type

BARRIER_TYPE = ""
"""Stands for the end of a stream, and for a task that a chain has taken."""


class TaskShape(Struct, frozen=True):
    """What matching sees of a task. Scalars are not among its tensors."""

    type: str
    has_shapes: bool = False
    inputs: tuple[SizedTensor, ...] = ()
    outputs: tuple[SizedTensor, ...] = ()


class ChainMatch(Struct, frozen=True):
    length: int
    main: SizedTensor | None
    """The latest tensor of full size; None without shapes."""


def has_type(types: frozenset[str], task_type: str) -> bool:
    return task_type in types or (ANY_TYPE in types and task_type != BARRIER_TYPE)


def longest_match(steps: Sequence[ChainStep], tasks: Sequence[TaskShape]) -> ChainMatch | None:
    """From the first task on."""
    matches = [ChainMatch(0, None)]
    for step in steps:
        longer = (each for match in matches for each in _extended(match, step, tasks))
        matches = list(dict.fromkeys(longer))
    return max(matches, key=lambda match: match.length, default=None)


def _extended(match: ChainMatch, step: ChainStep, tasks: Sequence[TaskShape]) -> list[ChainMatch]:
    """By each number of tasks that the step may take."""
    least, most = step.times
    types, first, main = step.types, match.length, match.main
    found = [] if least else [match]
    has_other_rows = False
    for count, task in enumerate(tasks[first : first + most], 1):
        if not has_type(types, task.type):
            break
        if task.has_shapes:
            main = _main_tensor(step, task, main)
            if not _fits(step, task, main) or (step.experts and task.inputs[1:2] != tasks[first].inputs[1:2]):
                break
            main = _refreshed(step, task, main)
        has_other_rows = has_other_rows or task.inputs[:1] != tasks[first].inputs[:1]
        if count >= least and (has_other_rows or not step.experts):
            found.append(ChainMatch(first + count, main))
    return found


def _main_tensor(step: ChainStep, task: TaskShape, main: SizedTensor | None) -> SizedTensor | None:
    """The chain's or, if it has none yet, the one that this task shows."""
    if main:
        return main
    for size, tensors in ((step.input, task.inputs), (step.output, task.outputs)):
        if tensors and size == "full":
            return tensors[0]
        if tensors and size == "half":
            *rows, last = tensors[0].shape
            return SizedTensor((*rows, 2 * last), tensors[0].dtype, tensors[0].format)
    return None


def _refreshed(step: ChainStep, task: TaskShape, main: SizedTensor | None) -> SizedTensor | None:
    """A view may change the main tensor's sides. A reduction's input shows the ones that matter."""
    return task.inputs[0] if step.input == "full" else main


def _fits(step: ChainStep, task: TaskShape, main: SizedTensor | None) -> bool:
    if not _has_size(step.input, task.inputs, main):
        return False
    main = _refreshed(step, task, main)
    if step.both and not (_has_size("full", task.inputs, main) and _has_size("full", task.inputs[1:], main)):
        return False
    if step.dtype and not (task.outputs and task.outputs[0].dtype == data_type(step.dtype)):
        return False
    return _has_size(step.output, task.outputs, main)


def _has_size(size: Size | None, tensors: Sequence[SizedTensor], main: SizedTensor | None) -> bool:
    """Of the first tensor. Without one, it is a scalar."""
    elements = tensors[0].elements if tensors else 1
    if size is None:
        return True
    if size == "scalar":
        return elements == 1
    if main is None:
        return size in ("row", "smaller")
    if size == "smaller":
        return elements < main.elements
    times = {"full": 1, "half": 2, "row": main.shape[-1]}[size]
    return elements * times == main.elements > 1
