"""A vector kernel's tensors, seen as rows and columns. Each family of kernel has its own view."""

import math
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.tiles.tiling import Patch, rounded_up
from npu_tui.model.capture import Tensor
from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr
from npu_tui.model.tensors import Shape, data_type, dimensions

_ALIGNED_BITS = 256
"""Each row in UB starts on a multiple of 32 bytes."""


class Operand(Struct, frozen=True):
    """A tensor that passes through a queue in UB."""

    bits: int
    by_row: bool = True
    """False if all rows have the same values."""
    by_column: bool = True
    transposed: bool = False

    def tile_bytes(self, tile: Patch) -> int:
        rows, columns = tile.rows if self.by_row else 1, tile.columns if self.by_column else 1
        if self.transposed or not self.by_column:
            rows, columns = columns, rows
        return rows * rounded_up(columns * self.bits, _ALIGNED_BITS) // 8


class Plane(Struct, frozen=True):
    whole: Patch
    operands: tuple[Operand, ...]
    count: int = 1
    """Of such planes. No tile spans two."""
    reduces: Literal["rows", "columns"] | None = None

    @property
    def is_transpose(self) -> bool:
        return any(operand.transposed for operand in self.operands)


class _Sized(Struct, frozen=True):
    shape: Shape
    bits: int
    is_output: bool

    @property
    def elements(self) -> int:
        return math.prod(self.shape)


def plane_of(family: str, tensors: Sequence[Tensor]) -> Plane:
    """Raises `UsageError` if the tensors are not those of such a kernel. Scalar inputs need no queue."""
    sized = [
        _Sized(shape, dtype.bits, tensor.role == "output")
        for tensor in tensors
        if (shape := dimensions(tensor.shape)) is not None and (dtype := data_type(tensor.dtype))
    ]
    if not any(each.is_output for each in sized):
        raise UsageError(tr("give the outputs too, after ->: they need room in UB"))
    return VECTOR_FAMILIES[family]([each for each in sized if each.is_output or each.elements > 1])


def _elementwise(tensors: list[_Sized]) -> Plane:
    if len({each.elements for each in tensors}) > 1:
        raise UsageError(tr("the tensors differ in size: try --op broadcast or --op reduction"))
    return Plane(Patch(1, tensors[0].elements), tuple(Operand(each.bits) for each in tensors))


def _broadcast(tensors: list[_Sized]) -> Plane:
    whole = max(tensors, key=lambda each: (each.is_output, each.elements)).shape
    varying = [axes for each in tensors if (axes := _varying(each.shape, whole)) is not None]
    if len(varying) < len(tensors):
        raise UsageError(tr("the inputs cannot be broadcast to the output's shape"))
    return _split_at(tensors, whole, varying, _first_column_axis(whole, varying))


def _reduction(tensors: list[_Sized]) -> Plane:
    """With an output as large as the input, as in a softmax, the last axis is the one that is reduced."""
    source = max(tensors, key=lambda each: each.elements)
    result = min((each for each in tensors if each.is_output), key=lambda each: each.elements)
    whole = source.shape
    varying = [_reduction_axes(each, whole) for each in tensors]
    last_axis = max(_long_axes(whole), default=0)
    if result.elements == source.elements:
        return replace(_split_at(tensors, whole, varying, last_axis), reduces="columns")
    plane = _split_at(tensors, whole, varying, _first_column_axis(whole, varying))
    if last_axis not in _reduction_axes(result, whole):
        return replace(plane, reduces="columns")
    # Each row of the result comes from a plane of its own, and stays in UB while that plane's rows pass.
    count = result.elements // plane.whole.columns
    operands = tuple(
        replace(operand, by_row=False) if each is result else operand
        for each, operand in zip(tensors, plane.operands, strict=True)
    )
    return Plane(Patch(plane.whole.rows // count, plane.whole.columns), operands, count, "rows")


def _reduction_axes(tensor: _Sized, whole: Shape) -> set[int]:
    """An output has lost axes, while an input such as a weight is more likely to broadcast."""
    readings = (_kept, _varying) if tensor.is_output else (_varying, _kept)
    for reading in readings:
        if (axes := reading(tensor.shape, whole)) is not None:
            return axes
    raise UsageError(tr("a tensor's shape is not the input's with some axes reduced"))


def _conversion(tensors: list[_Sized]) -> Plane:
    """A transpose where the last axis moves. Equal shapes of one type count as one, and of two as a cast."""
    source, target = tensors[0], tensors[-1]
    if source.is_output or len({each.elements for each in tensors}) > 1:
        raise UsageError(tr("a conversion has an input and an output with the same number of elements"))
    moves_last = source.shape[-1:] != target.shape[-1:] and sorted(source.shape) == sorted(target.shape)
    is_square = source.shape == target.shape and source.shape[-2:-1] == source.shape[-1:]
    if not (moves_last or (is_square and source.bits == target.bits)):
        return _elementwise(tensors)
    whole = _swapped(source.shape, target.shape)
    operands = tuple(Operand(each.bits, transposed=each.is_output) for each in tensors)
    return Plane(whole, operands, source.elements // whole.elements)


def _swapped(source: Shape, target: Shape) -> Patch:
    """The two runs of axes that change places, as C and H x W do from NCHW to NHWC; else the last axes."""
    for start, cut in combinations(range(len(source)), 2):
        if source != target == source[:start] + source[cut:] + source[start:cut]:
            return Patch(math.prod(source[start:cut]), math.prod(source[cut:]))
    return Patch(target[-1], source[-1])


VECTOR_FAMILIES: dict[str, Callable[[list[_Sized]], Plane]] = {
    "elementwise": _elementwise,
    "reduction": _reduction,
    "broadcast": _broadcast,
    "conversion": _conversion,
}


def _varying(shape: Shape, whole: Shape) -> set[int] | None:
    """The axes of `whole` along which a tensor varies, by NumPy's rule; None if it does not broadcast."""
    padded = (1,) * (len(whole) - len(shape)) + shape
    if len(padded) > len(whole) or any(
        side not in (1, full) for side, full in zip(padded, whole, strict=True)
    ):
        return None
    return set(_long_axes(padded))


def _kept(shape: Shape, whole: Shape) -> set[int] | None:
    """The axes that a reduction keeps. Where several would do, the earlier, so that the last is reduced."""
    if len(shape) == len(whole):
        return _varying(shape, whole)
    kept, remaining = set(), [side for side in shape if side > 1]
    for axis, side in enumerate(whole):
        if remaining and remaining[0] == side:
            kept.add(axis)
            remaining.pop(0)
    return None if remaining else kept


def _long_axes(shape: Shape) -> list[int]:
    return [axis for axis, side in enumerate(shape) if side > 1]


def _first_column_axis(whole: Shape, varying: list[set[int]]) -> int:
    """A row is the last axes along which each tensor either always varies or never does."""
    *earlier, first = _long_axes(whole) or [0]
    while earlier and all((earlier[-1] in axes) == (first in axes) for axes in varying):
        first = earlier.pop()
    return first


def _split_at(tensors: list[_Sized], whole: Shape, varying: list[set[int]], first_column_axis: int) -> Plane:
    operands = tuple(
        Operand(
            each.bits,
            by_row=any(axis < first_column_axis for axis in axes),
            by_column=any(axis >= first_column_axis for axis in axes),
        )
        for each, axes in zip(tensors, varying, strict=True)
    )
    rows, columns = math.prod(whole[:first_column_axis]), math.prod(whole[first_column_axis:])
    return Plane(Patch(rows, columns), operands)
