"""A vector kernel's tensors, seen as rows and columns. Each family of kernel has its own view."""

import math
from collections.abc import Callable, Sequence
from typing import Literal

from msgspec import Struct

from npu_tui.analysis.tiles.tiling import Patch, rounded_up
from npu_tui.model.capture import Tensor
from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr
from npu_tui.model.tensors import data_type, dimensions

_ALIGNED_BITS = 256
"""Each row in UB starts on a multiple of 32 bytes."""

Shape = tuple[int, ...]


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
    """A row is the last axes along which each input either varies or does not."""
    whole = max(tensors, key=lambda each: (each.is_output, each.elements)).shape
    varying = [_varying(each.shape, whole) for each in tensors]
    if not all(axes is not None for axes in varying):
        raise UsageError(tr("the inputs cannot be broadcast to the output's shape"))
    return _rows_and_columns(tensors, whole, [axes or set() for axes in varying])


def _reduction(tensors: list[_Sized]) -> Plane:
    """With an output as large as the input, as in a softmax, the last axis is the one that is reduced."""
    whole = max(tensors, key=lambda each: each.elements).shape
    result = min((each for each in tensors if each.is_output), key=lambda each: each.elements)
    kept = _kept(result.shape, whole)
    varying = [kept if each is result else _varying(each.shape, whole) for each in tensors]
    varying = [axes or _kept(each.shape, whole) for each, axes in zip(tensors, varying, strict=True)]
    if kept is None or not all(axes is not None for axes in varying):
        raise UsageError(tr("the output's shape is not the input's with some axes reduced"))
    long_axes = [axis for axis, side in enumerate(whole) if side > 1]
    if kept >= {*long_axes} and len(long_axes) > 1:
        return _split_at(tensors, whole, [axes or set() for axes in varying], long_axes[-1], "columns")
    plane = _rows_and_columns(tensors, whole, [axes or set() for axes in varying])
    reduces_last = not long_axes or long_axes[-1] not in kept or kept >= {*long_axes}
    if reduces_last:
        return Plane(plane.whole, plane.operands, reduces="columns")
    count = result.elements // plane.whole.columns
    operands = tuple(
        Operand(operand.bits, operand.by_row and each is not result, operand.by_column)
        for each, operand in zip(tensors, plane.operands, strict=True)
    )
    return Plane(Patch(plane.whole.rows // count, plane.whole.columns), operands, count, "rows")


def _conversion(tensors: list[_Sized]) -> Plane:
    """A transpose where the last axis moves. Equal shapes of one type count as one, and of two as a cast."""
    source, target = tensors[0], tensors[-1]
    if source.is_output or len({each.elements for each in tensors}) > 1:
        raise UsageError(tr("a conversion has an input and an output with the same number of elements"))
    moves_last = source.shape[-1:] != target.shape[-1:] and sorted(source.shape) == sorted(target.shape)
    is_square = source.shape == target.shape and source.shape[-2:-1] == source.shape[-1:]
    if not (moves_last or (is_square and source.bits == target.bits)):
        return _elementwise(tensors)
    whole = Patch(target.shape[-1], source.shape[-1])
    operands = tuple(Operand(each.bits, transposed=each.is_output) for each in tensors)
    return Plane(whole, operands, source.elements // whole.elements)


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
    return {axis for axis, side in enumerate(padded) if side > 1}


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


def _rows_and_columns(tensors: list[_Sized], whole: Shape, varying: list[set[int]]) -> Plane:
    long_axes = [axis for axis, side in enumerate(whole) if side > 1]
    patterns = [[axis in axes for axes in varying] for axis in long_axes]
    first = len(long_axes) - 1
    while first > 0 and patterns[first - 1] == patterns[-1]:
        first -= 1
    return _split_at(tensors, whole, varying, long_axes[first] if long_axes else 0, None)


def _split_at(
    tensors: list[_Sized],
    whole: Shape,
    varying: list[set[int]],
    first_column_axis: int,
    reduces: Literal["columns"] | None,
) -> Plane:
    operands = tuple(
        Operand(
            each.bits,
            by_row=any(axis < first_column_axis for axis in axes),
            by_column=any(axis >= first_column_axis for axis in axes),
        )
        for each, axes in zip(tensors, varying, strict=True)
    )
    rows, columns = math.prod(whole[:first_column_axis]), math.prod(whole[first_column_axis:])
    return Plane(Patch(rows, columns), operands, reduces=reduces)
