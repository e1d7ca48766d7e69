"""A kernel's work, from its tensors and its row in the table of operators."""

import math

from msgspec.structs import replace

from npu_tui.analysis.floor.attention import attention_work
from npu_tui.analysis.floor.convolution import convolution_work
from npu_tui.analysis.floor.cube_time import cube_busy_us, working_share
from npu_tui.analysis.floor.matmul import Matmul, grouped_matmul_of, matmul_of
from npu_tui.analysis.floor.missing import NoFloor
from npu_tui.analysis.floor.rates import rates_of
from npu_tui.analysis.floor.work import CubeWork, Workload
from npu_tui.model.capture import Kernel
from npu_tui.model.operators import UNLISTED, Operator, Reads, operator_named
from npu_tui.model.tensors import sized_tensors, tensor_bytes

_FRACTAL_ROWS = 16
_ONE_FRACTAL_COST = 1.88
"""An expert with up to 16 rows kept the cube busy this many times as long as 16 rows need at the peak.

Inferred from eight launches of two shapes on one A2, whose busy times were whole multiples of it.
"""
_PROJECTIONS = 4


def workload_of(kernel: Kernel) -> Workload | NoFloor:
    sizes: dict[str, list[int]] = {"input": [], "output": []}
    for tensor in kernel.tensors:
        size = tensor_bytes(tensor)
        if size is None:
            return NoFloor("unknown_size", {"tensor": f"{tensor.shape}:{tensor.dtype}".removesuffix(":")})
        sizes[tensor.role].append(size)
    operator = _operator(kernel)
    untold = NoFloor("sparse", {"operator": kernel.operator or kernel.name})
    if operator.reads == "unknown":
        return untold
    inputs, written = sizes["input"], sum(sizes["output"])
    if not sum(inputs) + written:
        # Level 0 records no block count. Above it, a kernel without shapes was launched without them.
        at_level_0 = kernel.timing == "application profile" and not kernel.blocks
        return NoFloor("no_shapes_recorded" if at_level_0 else "no_tensors")
    if operator.reads == "update":
        read = written = _update_bytes(kernel)
    else:
        read = _read_bytes(operator.reads, inputs, written)
    if not read + written:
        return untold
    return _with_cube_work(kernel, operator, Workload(read, written))


def _operator(kernel: Kernel) -> Operator:
    """Without a known type, it is a matmul if its shapes are, and its name or its cores suggest one."""
    listed = operator_named(kernel.operator or "")
    if listed.cube or listed.reads != "all":
        return listed
    named = not kernel.operator and operator_named(kernel.name).cube == "matmul"
    if (named or kernel.kind == "cube") and matmul_of(kernel.tensors):
        return operator_named("matmul")
    return UNLISTED


def _read_bytes(reads: Reads, inputs: list[int], written: int) -> int:
    if reads == "nothing":
        return 0
    if reads == "part":
        return min(sum(inputs), written)
    if reads == "indexed":
        return min(sum(inputs[:1]), written) + sum(inputs[1:])
    return sum(inputs)


def _update_bytes(kernel: Kernel) -> int:
    """The new values. A cache is the largest input, or one that is an output too."""
    values = [each for each in sized_tensors(kernel.tensors, "input") if not each.is_index]
    caches = {each.shape for each in sized_tensors(kernel.tensors, "output")}
    largest = max((each.bytes for each in values), default=0)
    return sum(each.bytes for each in values if each.bytes < largest and each.shape not in caches)


def _with_cube_work(kernel: Kernel, operator: Operator, plain: Workload) -> Workload | NoFloor:
    uncounted = replace(plain, uncounted=True)
    match operator.cube:
        case "matmul":
            return _matmul(kernel, plain)
        case "grouped":
            return _grouped(kernel, plain)
        case "attention":
            return attention_work(kernel) or uncounted
        case "projections":
            return _projections(kernel)
        case "convolution":
            cube = convolution_work(kernel)
            return replace(plain, cube=cube) if cube else uncounted
        case "uncounted":
            return uncounted
    return plain


def _product(matmul: Matmul) -> CubeWork:
    sides = (matmul.m, matmul.n, matmul.k)
    return CubeWork((2, *sides) if matmul.batch == 1 else (2, matmul.batch, *sides), matmul.dtype)


def _matmul(kernel: Kernel, plain: Workload) -> Workload | NoFloor:
    matmul = matmul_of(kernel.tensors)
    if matmul is None:
        return NoFloor("shapes_disagree")
    # With a matrix of its own for each item of a batch, the second input is an activation.
    is_shared = matmul.batch == 1 or matmul.batch * matmul.weight_bytes > plain.read_bytes
    weights = min(matmul.weight_bytes, plain.read_bytes) if is_shared else 0
    return replace(plain, cube=_product(matmul), matmul=matmul, weight_bytes=weights)


def _grouped(kernel: Kernel, plain: Workload) -> Workload | NoFloor:
    """An expert without rows is skipped, so its weights are not read."""
    grouped = grouped_matmul_of(kernel.tensors)
    if grouped is None:
        return NoFloor("shapes_disagree")
    matmul, experts = grouped
    active = _active_experts(kernel, matmul, experts)
    weights = active * matmul.weight_bytes
    return Workload(
        sized_tensors(kernel.tensors, "input")[0].bytes + weights,
        plain.written_bytes,
        replace(_product(matmul), estimate="rows"),
        matmul,
        weight_bytes=weights,
        experts=active,
        bytes_estimate="experts" if experts > 1 else None,
    )


def _active_experts(kernel: Kernel, matmul: Matmul, experts: int) -> int:
    """As many as get a row under even routing, unless the cube was not busy long enough for them."""
    active = experts * (1 - (1 - 1 / experts) ** matmul.m)
    busy_us, rates = cube_busy_us(kernel, kernel.duration_us), rates_of(kernel)
    if busy_us and rates:
        fractal_us = 2 * _FRACTAL_ROWS * matmul.n * matmul.k / rates.operations_per_us(matmul.dtype)
        active = min(active, busy_us * working_share(kernel, rates) / (_ONE_FRACTAL_COST * fractal_us))
    return max(1, round(active))


def _projections(kernel: Kernel) -> Workload | NoFloor:
    """MLA's prolog: the tokens, then four weights. Of its caches it writes next to nothing."""
    inputs = sized_tensors(kernel.tensors, "input")
    if len(inputs) <= _PROJECTIONS:
        return NoFloor("sparse", {"operator": kernel.operator or kernel.name})
    tokens, weights = inputs[0], inputs[1 : 1 + _PROJECTIONS]
    weight_bytes = sum(each.bytes for each in weights)
    factors = (2, math.prod(tokens.shape[:-1]), sum(each.elements for each in weights))
    narrowest = min((each.dtype for each in weights), key=lambda dtype: dtype.bits)
    return Workload(tokens.bytes + weight_bytes, 0, CubeWork(factors, narrowest), weight_bytes=weight_bytes)
