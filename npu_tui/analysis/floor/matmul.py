"""A matmul's sides, from its tensors in any layout."""

import math
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.model.capture import Tensor
from npu_tui.model.tensors import DataType, Shape, data_type, dimensions

_NZ_PADDING = 64
"""A side in the NZ format is rounded up to whole fractals, which are at most this long."""


class Matmul(Struct, frozen=True):
    batch: int
    m: int
    n: int
    k: int
    dtype: DataType
    """The wider of the two inputs' types, in which the cube multiplies."""
    weight_bits: int = 0
    """Of the second input's type."""

    @property
    def operations(self) -> int:
        return 2 * self.batch * self.m * self.n * self.k

    @property
    def weight_bytes(self) -> int:
        """Of one K x N matrix."""
        return self.k * self.n * self.weight_bits // 8


def grouped_matmul_of(tensors: tuple[Tensor, ...]) -> tuple[Matmul, int] | None:
    """With the number of its experts. N is the weights', since a fused activation writes only half of it."""
    inputs = [_unpacked(tensor) for tensor in tensors if tensor.role == "input" and tensor.shape]
    stacks = [tensor for tensor in inputs[1:] if len(_matrix(tensor) or ()) == 3]
    rows = _matrix(inputs[0]) if inputs else None
    if stacks and rows and 0 not in rows:
        weights = max(stacks, key=lambda tensor: math.prod(_matrix(tensor) or ()))
        experts, *sides = _matrix(weights) or ()
        row_type, weight_type = data_type(inputs[0].dtype), data_type(weights.dtype)
        k = rows[-1]
        if row_type and weight_type and k in sides and experts and all(sides):
            sides.remove(k)
            widest = max(row_type, weight_type, key=lambda dtype: dtype.bits)
            return Matmul(1, math.prod(rows[:-1]), sides[0], k, widest, weight_type.bits), experts
    matmul = matmul_of(tensors, grouped=True)
    return (matmul, 1) if matmul and matmul.operations else None


@lru_cache(8192)
def matmul_of(tensors: tuple[Tensor, ...], *, grouped: bool = False) -> Matmul | None:
    """M and N are the output's, and K is the first input's other side, since an input may be transposed."""
    inputs = [tensor for tensor in tensors if tensor.role == "input"]
    output = next((tensor for tensor in tensors if tensor.role == "output"), None)
    if output is None:
        return None
    # In `addmm`, the bias comes first.
    for pair in ([_unpacked(tensor) for tensor in inputs[:2]], inputs[:2], inputs[1:3]):
        if matmul := _product(pair, output, grouped=grouped):
            return matmul
    return None


def _unpacked(tensor: Tensor) -> Tensor:
    """The cube has no int32. An input of that type holds eight int4 values in each element."""
    sides = dimensions(tensor.shape)
    if not sides or tensor.dtype != "INT32":
        return tensor
    return replace(tensor, shape="x".join(map(str, (*sides[:-1], 8 * sides[-1]))), dtype="INT4")


def _product(inputs: list[Tensor], output: Tensor, *, grouped: bool) -> Matmul | None:
    types = [dtype for tensor in inputs if (dtype := data_type(tensor.dtype))]
    if len(types) < 2:
        return None
    a, b, c = (_matrix(tensor) for tensor in (*inputs, output))
    if not (a and b and c):
        return None
    slack = _NZ_PADDING if any("NZ" in tensor.format for tensor in (*inputs, output)) else 1
    widest = max(types, key=lambda dtype: dtype.bits)
    for rows, batch, m, n, k in _readings(a, c, grouped=grouped):
        if _agree((m, *sorted((k, n))), (rows, *sorted(b[-2:])), slack):
            return Matmul(batch, m, n, k, widest, types[1].bits)
    return None


def _readings(a: Shape, c: Shape, *, grouped: bool) -> Iterator[tuple[int, int, int, int, int]]:
    """The ways to read the first input and the output: the input's rows, then batch, M, N and K."""
    batch, (m, n) = math.prod(c[:-2]), c[-2:]
    layouts = [(a[-2], a[-1], 1 if grouped else batch, m, n)]
    # One tensor may keep its rows in several axes, and the other in one.
    layouts.append((math.prod(a[:-1]), a[-1], 1, batch * m, n))
    if 1 in (m, n):
        layouts.append((a[-2], a[-1], batch, n, m))
    for first, second, count, rows, columns in layouts:
        yield first, count, rows, columns, second
        yield second, count, rows, columns, first


def _agree(wanted: Shape, found: Shape, slack: int) -> bool:
    return all(abs(one - other) < slack for one, other in zip(wanted, found, strict=True))


def _matrix(tensor: Tensor) -> Shape | None:
    """Its sides, at least two. NZ keeps a matrix as columns of fractals: [N1, M1, M0, N0]."""
    sides = dimensions(tensor.shape)
    if not sides:
        return None
    if "NZ" in tensor.format and len(sides) >= 4:
        *batch, n1, m1, m0, n0 = sides
        return (*batch, m1 * m0, n1 * n0)
    return sides if len(sides) > 1 else (1, *sides)
