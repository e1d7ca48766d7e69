"""Finds the kernel under test. A program is a benchmark only if a test explains all else that it launches."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from npu_tui.analysis.benchmark.autotune import trial_kernels, trial_launches
from npu_tui.analysis.benchmark.names import Chore
from npu_tui.analysis.benchmark.program import Pauses, Program, shares_a_shape
from npu_tui.model.application import UNKNOWN, LaunchRole, TaskClass
from npu_tui.model.capture import Capture, Kernel

REPEATED = 3
"""A kernel that is timed is launched at least this often."""
_MOST_KERNELS = 400
_MOST_CALLS = 40
"""Past these it is a model, and its launches need not be looked at."""
_MOST_STAGES = 3
"""Of an operator that is several kernels."""
_MOST_OTHER_CALLS = 12
_FEW_OTHER_CALLS = 3
"""Where the kernel is the library's, or is neither timed nor checked, there is less to go by."""
_LAYERS_OF_A_REFERENCE = 2
"""Attention by hand is two matmuls."""
_WRAPPER_SHARE = 0.25
"""Of the kernel's time. More than this in every turn of the loop is work, and no preparation."""


_CHORE_ROLES: dict[Chore, LaunchRole] = {
    "flush": LaunchRole.FLUSH,
    "make": LaunchRole.SET_UP,
    "move": LaunchRole.SET_UP,
    "measure": LaunchRole.CHECK,
    "check": LaunchRole.CHECK,
}


class Benchmark(Struct, frozen=True, eq=False):
    tested: tuple[Kernel, ...]
    """The most time first. There are several for several shapes, stages or versions of a kernel."""
    is_plain: bool
    """All of `tested` are one function or one library call, so the user need not be asked."""
    roles: dict[Kernel, LaunchRole]
    """Of every kernel that was launched."""
    trials: dict[Kernel, NDArray[np.bool_]]
    """Of a tested kernel that holds several of autotune's settings: which of its durations are of others."""

    @property
    def autotunes(self) -> bool:
        return bool(self.trials) or LaunchRole.AUTOTUNE in self.roles.values()

    @property
    def kernel(self) -> Kernel:
        """The one to lead with."""
        return self.tested[0]


def find_benchmark(capture: Capture) -> Benchmark | None:
    """None for a model, and wherever it is not clear."""
    launches = capture.application and capture.application.launches
    if not launches or len(capture.kernels) > _MOST_KERNELS:
        return None
    if (launches.task_class == TaskClass.COMMUNICATION).any():
        return None
    if any(kernel.node_names for kernel in capture.kernels):
        return None
    order = launches.kernel[launches.counted & (launches.kernel != UNKNOWN)]
    return benchmark_in(Program(capture.kernels, order))


def benchmark_in(program: Program) -> Benchmark | None:
    """For launches that come from no capture, such as the names in a profiler's log."""
    tested = _candidates(program)
    if not tested or len(program.by_call(program.with_chore(None))) > _MOST_CALLS:
        return None
    if _run_like_layers(program, tested):
        return None
    pauses = Pauses(program, tested)
    roles = _roles(program, tested, pauses)
    if not _is_explained(program, tested, pauses, roles):
        return None
    for settings in program.by_shape(tested):
        roles |= dict.fromkeys(trial_kernels(program, settings), LaunchRole.AUTOTUNE)
    for index in tested:
        if program.kernels[index].role == LaunchRole.AUTOTUNE:
            roles[index] = LaunchRole.AUTOTUNE  # Split off when the capture was opened.
    return _benchmark(program, roles)


def _benchmark(program: Program, roles: dict[int, LaunchRole]) -> Benchmark:
    tested = [index for index, role in roles.items() if role == LaunchRole.TESTED]
    tested.sort(key=lambda index: (-program.time_us([index]), -program.counts[index]))
    trials = {program.kernels[index]: trial_launches(program, index) for index in tested}
    return Benchmark(
        tuple(program.kernels[index] for index in tested),
        len(program.by_call(tested)) == 1,
        {program.kernels[index]: role for index, role in sorted(roles.items())},
        {kernel: is_trial for kernel, is_trial in trials.items() if is_trial is not None},
    )


def _candidates(program: Program) -> list[int]:
    """What the user wrote goes first. A library's operator is under test only if nothing else can be."""
    names = program.names
    work = [index for index in program.with_chore(None) if not program.may_flush(index)]
    if any(names[index].author == "graph" for index in work):
        return []
    if own := [index for index in work if names[index].author == "user"]:
        subjects = [index for index in own if not names[index].is_named_as_reference]
        return _most_repeated(program, subjects or own)
    custom = [index for index in work if names[index].author == "unknown"]
    if len(program.by_call(custom)) == 1:
        return custom
    if len(program.by_call(work)) > 1:
        work = [index for index in work if program.counts[index] >= REPEATED]
    elif not work:
        work = _tested_chores(program)
    calls = program.by_call(work)
    # A call's helper tasks, such as the cast inside a matmul, are part of it.
    return [index for index in program.launched if names[index].call in calls]


def _most_repeated(program: Program, kernels: list[int]) -> list[int]:
    """Beside a kernel that is timed, one that runs once or twice only prepares or checks."""
    calls = program.by_call(kernels)
    most = max(map(program.count, calls.values()))
    least = min(REPEATED, most / REPEATED)
    return [index for index in kernels if program.count(calls[program.names[index].call]) >= least]


def _tested_chores(program: Program) -> list[int]:
    """A cast or a fill can be under test too, where there is nothing else."""
    if any(program.names[index].author == "graph" for index in program.launched):
        return []
    unnamed = [index for index in program.launched if program.names[index].chore != "flush"]
    own = [index for index in unnamed if program.names[index].author == "user"]
    small = [index for index in unnamed if not program.may_flush(index)]
    return _most_repeated(program, own or small or unnamed or program.launched) if program.launched else []


def _run_like_layers(program: Program, tested: list[int]) -> bool:
    by_name: dict[str, list[int]] = {}
    for index in tested:
        if program.names[index].chore is None:
            by_name.setdefault(program.kernels[index].name, []).append(index)
    if any(program.alternate(program.by_shape(kernels)) for kernels in by_name.values()):
        return True
    calls = program.by_call(tested)
    if len(calls) > _MOST_STAGES and any(program.count(each) < REPEATED for each in calls.values()):
        return True
    are_own = all(program.names[index].author == "user" for index in tested)
    return program.alternate(calls.values()) and not (are_own and len(calls) <= _MOST_STAGES)


def _roles(program: Program, tested: list[int], pauses: Pauses) -> dict[int, LaunchRole]:
    roles = dict.fromkeys(tested, LaunchRole.TESTED)
    for index in program.launched:
        if index not in roles:
            roles[index] = _role(program, index, tested, pauses)
    return roles


def _role(program: Program, index: int, tested: list[int], pauses: Pauses) -> LaunchRole:
    kernel, name = program.kernels[index], program.names[index]
    if program.may_flush(index) and not shares_a_shape(kernel, [program.kernels[each] for each in tested]):
        return LaunchRole.FLUSH
    if _is_twin(program, index, tested):
        return LaunchRole.REFERENCE
    if name.chore:
        return _CHORE_ROLES[name.chore]
    if _raises_the_clock(program, index, tested, pauses):
        return LaunchRole.SET_UP
    is_timed_apart = program.counts[index] >= REPEATED * len(pauses.holding([index]))
    if name.layer or is_timed_apart:
        return LaunchRole.REFERENCE
    if pauses.mostly_beside([index], "check") and pauses.holding([index]) != {0}:
        return LaunchRole.CHECK
    return LaunchRole.SET_UP


def _is_twin(program: Program, index: int, tested: list[int]) -> bool:
    """Whether it does what a kernel under test does, by its name or by its tensors."""
    kernel, name = program.kernels[index], program.names[index]
    if name.author == "user":
        return name.is_named_as_reference
    if name.chore != "make" and any(name.does_the_work_of(program.names[each]) for each in tested):
        return True
    operators = {each.operator for each in program.names}
    own = [program.names[each] for each in tested if program.names[each].author == "user"]
    if any(name.operator in each.parts_by_hand(operators) for each in own):
        return True
    has_same_tensors = any(kernel.shapes == program.kernels[each].shapes for each in tested)
    return bool(kernel.tensors) and has_same_tensors and not name.chore and not name.layer


def _is_explained(program: Program, tested: list[int], pauses: Pauses, roles: dict[int, LaunchRole]) -> bool:
    others = [i for i in program.with_chore(None) if roles[i] not in (LaunchRole.TESTED, LaunchRole.FLUSH)]
    is_timed = max(program.counts[index] for index in tested) >= REPEATED
    is_a_test = is_timed or bool(program.with_chore("check"))
    calls = program.by_call(others)
    is_own = program.names[tested[0]].author != "library"
    if len(calls) > (_MOST_OTHER_CALLS if is_a_test and is_own else _FEW_OTHER_CALLS):
        return False
    layers = [index for index in others if _is_layer(program, index)]
    layers = [index for index in layers if not _raises_the_clock(program, index, tested, pauses)]
    strangers = [index for index in layers if not _is_twin(program, index, tested)]
    if len(layers) > _LAYERS_OF_A_REFERENCE * len(program.by_shape(tested)):
        return False
    if strangers and not (is_a_test and _may_be_reference(program, strangers, tested, pauses)):
        return False
    unexplained = []
    for kernels in calls.values():
        is_twin = all(_is_twin(program, index, tested) for index in kernels)
        is_chore = pauses.mostly_beside(kernels, "check") or pauses.mostly_beside(kernels, "make")
        if pauses.recurs(kernels) and not is_twin and not is_chore:
            unexplained += kernels
    return program.time_us(unexplained) <= _WRAPPER_SHARE * program.time_us(tested)


def _raises_the_clock(program: Program, index: int, tested: list[int], pauses: Pauses) -> bool:
    """A harness that flushes the cache may first run a matmul on data of its own, to wake the chip."""
    kernel, subjects = program.kernels[index], [program.kernels[each] for each in tested]
    if program.names[index].layer != "matmul" or pauses.recurs([index]):
        return False
    is_unrelated = all(each.kind == "vector" for each in subjects) and not shares_a_shape(kernel, subjects)
    return is_unrelated and any(
        program.may_flush(each) and pauses.recurs([each]) for each in program.launched
    )


def _is_layer(program: Program, index: int) -> bool:
    return bool(program.names[index].layer) or program.kernels[index].kind == "cube"


def _may_be_reference(program: Program, layers: list[int], tested: list[int], pauses: Pauses) -> bool:
    """A matmul is no reference for a vector kernel. One in each turn of the loop must be checked against."""
    if all(program.kernels[index].kind == "vector" for index in tested):
        return False
    return not pauses.recurs(layers) or pauses.mostly_beside(layers, "check")
