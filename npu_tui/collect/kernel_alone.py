"""From a kernel of a whole model to the recipe that profiles that kernel alone."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from npu_tui.analysis.application.launch_order import launched_before
from npu_tui.analysis.benchmark.names import function_name, operator_type
from npu_tui.analysis.run import is_model
from npu_tui.collect.check import matches
from npu_tui.collect.profilers import msopprof
from npu_tui.collect.profilers.op_flags import MOST_SKIPPED, SKIP_FLAG
from npu_tui.model.capture import Capture, Kernel, Tensor
from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr
from npu_tui.model.recipe import Recipe
from npu_tui.model.tensors import dimensions, parse_tensors, tensors_spec


def is_in_a_model(kernel: Kernel, capture: Capture) -> bool:
    """msopprof can profile it, and it is not all that its application does on the AI cores."""
    if kernel.chip and kernel.chip.family not in msopprof.PROFILER.families:
        return False
    on_cores = [each for each in capture.kernels if each.runs_on_cores]
    return kernel.timing == "application profile" and kernel.runs_on_cores and len(on_cores) > 1


def name_filter(name: str) -> str | None:
    """A filter takes only letters, digits and `_`, and a demangled name has more."""
    if re.fullmatch(r"\w+", name, re.ASCII):
        return name
    words = re.findall(r"\w+", function_name(name), re.ASCII)
    if not words:
        return None
    return "*".join(words) if function_name(name) == name else f"*{words[-1]}*"


def binary_filter(kernel: Kernel) -> str | None:
    """msopprof matches the binary's name, which is not the task's.

    A built-in operator's is its type and a hash, as in `Add_41da_high_performance_210`, or `te_add_41da` if
    it was compiled for a graph. A kernel that is launched by its own name keeps that name. What changes with
    an edit is left out: a tiling key, and the types and template arguments in a mangled name.
    """
    operator = operator_type(kernel)
    if re.fullmatch(r"[A-Z][A-Za-z0-9]*", operator) and (operator != kernel.name or kernel.node_names):
        is_own_name = kernel.name.replace("_", "") == operator.lower()
        return f"{operator}_|{kernel.name}" if is_own_name else f"{operator}_|te_{operator.lower()}_"
    if operator.startswith("_Z") and re.fullmatch(r"\w+", function_name(operator), re.ASCII):
        return f"*{function_name(operator)}*"
    return name_filter(re.sub(r"(_\d+)?_mix_ai[cv]$", "", operator))


def known_tensors(kernel: Kernel) -> str | None:
    """As a recipe takes them; None where a shape is dynamic, or a type unknown."""
    spec = tensors_spec([_as_matrix(tensor) for tensor in kernel.tensors])
    try:
        parse_tensors(spec)
    except UsageError:
        return None
    return spec


def _as_matrix(tensor: Tensor) -> Tensor:
    """A recipe has no formats. NZ keeps a matrix as columns of fractals: [N1, M1, M0, N0]."""
    sizes = dimensions(tensor.shape) or ()
    if "NZ" not in tensor.format or len(sizes) < 4:
        return tensor
    *batch, n1, m1, m0, n0 = sizes
    return replace(tensor, shape="x".join(map(str, (*batch, m1 * m0, n1 * n0))))


def kernel_alone(kernel: Kernel, capture: Capture, whole: Recipe) -> tuple[Recipe, list[str]]:
    """`whole` starts the model. The sentences say what the user should know of the new recipe."""
    wanted = binary_filter(kernel)
    rivals = rivals_of(kernel, capture.kernels)
    skipped = launches_to_skip(kernel, capture, rivals) if rivals else 0
    notes = []
    if skipped is None:
        notes.append(
            tr(
                "The filter matches other shapes too, and msopprof cannot be told which launch has this one. "
                "Launch this shape first, or from a small script, and then give its tensors."
            )
        )
    elif rivals:
        notes.append(
            tr(
                "The filter matches other shapes too. This one is reached if the application starts as the "
                "profiled step does: check that the new run has the same blocks."
            )
        )
    notes.append(tr("L2 is emptied first, so it may take longer than in the model."))
    if is_model(capture):
        notes.append(
            tr(
                "The replay copies all the model's tensors. If they fill over half the device, launch this "
                "shape from a small script, or add the flag --replay-mode=application."
            )
        )
    recipe = Recipe(
        command=whole.command,
        folder=whole.folder,
        environment=whole.environment,
        build=whole.build,
        device=whole.device,
        time_limit_s=whole.time_limit_s,
        tool=msopprof.PROFILER.name,
        soc=(kernel.chip.name or kernel.chip.family) if kernel.chip else whole.soc,
        kernel=wanted,
        options=(f"{SKIP_FLAG}={skipped}",) if skipped else (),
        op=operator_type(kernel),
    )
    # With another shape's time, these tensors would give a wrong floor.
    return recipe if skipped is None else replace(recipe, tensors=known_tensors(kernel)), notes


def rivals_of(kernel: Kernel, others: Iterable[Kernel]) -> set[str]:
    """The labels of the other kernels that its filter may match."""
    wanted = binary_filter(kernel)
    on_cores = [each for each in others if each.runs_on_cores and each.label != kernel.label]
    return {each.label for each in on_cores if wanted and matches(f"{operator_type(each)}_", wanted)}


def launches_to_skip(kernel: Kernel, capture: Capture, rivals: set[str]) -> int | None:
    """So that the next launch that matches is this kernel's. None if that is not known, or past the limit.

    msopprof counts every launch on a device, whether it matches or not (its DeviceProcessManager).
    """
    before = launched_before(capture, kernel)
    if before is None:
        return None
    fewest = max((number for number, each in enumerate(before, 1) if each.label in rivals), default=0)
    if fewest > MOST_SKIPPED:
        return None
    return min(len(before), MOST_SKIPPED) if fewest else 0
