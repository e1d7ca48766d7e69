"""A harness's kernels where no single kernel is under test: a call of several, or a profile with no order."""

from collections.abc import Sequence

from npu_tui.analysis.application.steps import step_numbers
from npu_tui.analysis.benchmark.names import read_name
from npu_tui.analysis.benchmark.program import Program, shares_a_shape
from npu_tui.model.application import UNKNOWN, LaunchRole
from npu_tui.model.capture import Capture, Kernel

_MOST_NAMES = 20
_MOST_KERNELS = 2000
"""Past these it is a model. A kernel-level profile has a kernel for each launch."""
_FLUSHES = 3
_LONG_LOOP, _MOST_IN_A_LOOP, _MOST_SET_UP = 100, 4, 10


def plain_chores(capture: Capture) -> dict[Kernel, LaunchRole]:
    """Only what is beyond doubt: a cache flush, and what runs once or twice beside a long loop."""
    kernels = capture.kernels
    if not 1 < len(kernels) <= _MOST_KERNELS or len({kernel.name for kernel in kernels}) > _MOST_NAMES:
        return {}
    if any(kernel.kind == "communication" for kernel in kernels):
        return {}
    roles = dict.fromkeys(_flushes(capture), LaunchRole.FLUSH)
    work = [kernel for kernel in kernels if kernel not in roles]
    if not work:
        return {}
    if not step_numbers(capture):
        roles |= dict.fromkeys(_set_up(work), LaunchRole.SET_UP)
    return roles


def _flushes(capture: Capture) -> list[Kernel]:
    launches = capture.application and capture.application.launches
    if not launches:
        return [kernel for kernel in capture.kernels if read_name(kernel).chore == "flush"]
    program = Program(capture.kernels, launches.kernel[launches.counted & (launches.kernel != UNKNOWN)])
    unnamed = [index for index in program.launched if _empties_l2(program, index)]
    return [program.kernels[index] for index in (*program.with_chore("flush"), *unnamed)]


def _empties_l2(program: Program, index: int) -> bool:
    """A model zeroes and sums large tensors too, but those are tensors that its other kernels use."""
    if not program.may_flush(index) or program.counts[index] < _FLUSHES:
        return False
    others = [each for each in program.launched if each != index]
    if any(program.names[each].author == "graph" for each in others):
        return False
    if shapes := [tensor.shape for tensor in program.kernels[index].tensors if tensor.shape]:
        is_flat = "x" not in shapes[0]
        return is_flat and not shares_a_shape(program.kernels[index], [program.kernels[i] for i in others])
    return program.time_us([index]) > program.time_us(others)


def _set_up(kernels: Sequence[Kernel]) -> list[Kernel]:
    looped = [each for each in kernels if each.launches >= _LONG_LOOP]
    others = [each for each in kernels if each.launches < _LONG_LOOP]
    is_a_test = 0 < len(looped) <= _MOST_IN_A_LOOP and len(others) <= _MOST_SET_UP
    return others if is_a_test and all(each.launches <= 2 for each in others) else []
