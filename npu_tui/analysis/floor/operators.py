"""What each type of operator must read, write and multiply."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.floor.missing import NoFloor
from npu_tui.model.capture import Kernel, Tensor
from npu_tui.model.tensors import DataType, Shape, data_type, dimensions, tensor_bytes

Reads = Literal["all", "nothing", "part", "indexed", "one group", "unknown"]
"""`part` is as much as it writes. `indexed` is that much of the first input, and all of the others.
`one group` is one matrix of the second input, since a group without rows is skipped."""


class Operator(Struct, frozen=True):
    pattern: str
    """Matches the operator's type in lower case and without underscores."""
    reads: Reads = "all"
    cube: Literal["matmul", "uncounted"] | None = None
    """`uncounted`: the shapes do not show its operations, as under an attention mask."""


OPERATORS = (
    Operator(
        r"^(zeroslike|oneslike|fills?|range|arange|eye|linspace)(v\d|d)?$|genmask|genbitmask", "nothing"
    ),
    Operator(r"^(slice|stridedslice|asstrided|index|indexselect|embedding|diagpart)(v\d)?d?$", "part"),
    Operator(r"^(gatherv\dd?|take|narrow|crop|assign|diagonal|shapen?|size)$", "part"),
    Operator(r"^(resize|upsample|gridsampler?|roialign|cropandresize)(?!.*(grad|backward))", "part"),
    Operator(r"^gather(elements|nd)?(v\d)?$", "indexed"),
    Operator(r"^(memset|nllloss|nonzero|indexput|maskedselect|unique|embedding|viewcopy)", "unknown"),
    Operator(r"scatter(?<!reducescatter)|indexadd|inplaceindex|sparse|cache|paged", "unknown"),
    Operator(
        r"index(fill|copy)|inplace(update|put)|sliceassign|slicewrite|searchsorted|bucketize", "unknown"
    ),
    # Their keys and values are a whole cache, of which one call reads a part.
    Operator(r"increflashattention|inferattention|^moe|^mla|indexer|causalconv|recurrent", "unknown"),
    # The shapes are one rank's, and the product is of all ranks' parts.
    Operator(r"allgather|reducescatter|alltoall", cube="uncounted"),
    Operator(r"group(ed)?matmul|^gmm", "one group", "matmul"),
    Operator(r"matmul|gemm(?!a(add)?rms)|gemv|mmad|^b?mm$|^addmm$|^linear$", cube="matmul"),
    Operator(r"conv(\dd|olution)|attention|attn|^ffn|lstm|^dynamic(rnn|gru)|einsum", cube="uncounted"),
)
"""The first that matches applies. Any other operator reads all its inputs and writes all its outputs."""
_PLAIN = Operator("")
_MATMUL = Operator("", cube="matmul")
_MC2 = r"matmul(allreduce|reducescatter|alltoall)|(allgather|alltoall)\w*matmul|mc2"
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


class Workload(Struct, frozen=True):
    read_bytes: int
    written_bytes: int
    matmul: Matmul | None = None
    uncounted: bool = False
    """It has work for the cube that the shapes do not show."""
    grouped: bool = False


@lru_cache(maxsize=4096)
def operator_named(name: str) -> Operator:
    plain = name.lower().replace("_", "")
    return next((each for each in OPERATORS if re.search(each.pattern, plain)), _PLAIN)


def is_mc2(kernel: Kernel) -> bool:
    """Named as a matmul that is fused with communication."""
    return bool(re.search(_MC2, f"{kernel.operator} {kernel.name}".lower().replace("_", "")))


def workload_of(kernel: Kernel) -> Workload | NoFloor:
    sizes: dict[str, list[int]] = {"input": [], "output": []}
    for tensor in kernel.tensors:
        size = tensor_bytes(tensor)
        if size is None:
            return NoFloor("unknown_size", {"tensor": f"{tensor.shape}:{tensor.dtype}"})
        sizes[tensor.role].append(size)
    operator = _operator(kernel)
    if operator.reads == "unknown":
        return NoFloor("sparse", {"operator": kernel.operator or kernel.name})
    inputs, written = sizes["input"], sum(sizes["output"])
    if not sum(inputs) + written:
        return NoFloor("no_shapes_recorded" if kernel.timing == "application profile" else "no_tensors")
    matmul, grouped = None, operator.reads == "one group"
    if operator.cube == "matmul":
        matmul = matmul_of(kernel.tensors, grouped=grouped)
        if matmul is None:
            return NoFloor("shapes_disagree")
    read = _read_bytes(operator.reads, inputs, written, matmul)
    if not read + written:
        return NoFloor("sparse", {"operator": kernel.operator or kernel.name})
    return Workload(read, written, matmul, uncounted=operator.cube == "uncounted", grouped=grouped)


def _operator(kernel: Kernel) -> Operator:
    """With no listed type, a kernel is a matmul if its shapes are, and its name or its cores suggest one."""
    if (listed := operator_named(kernel.operator or "")) is not _PLAIN:
        return listed
    named = not kernel.operator and operator_named(kernel.name).cube == "matmul"
    suggested = named or kernel.kind == "cube"
    return _MATMUL if suggested and matmul_of(kernel.tensors) else _PLAIN


def _read_bytes(reads: Reads, inputs: list[int], written: int, matmul: Matmul | None) -> int:
    if reads == "nothing":
        return 0
    if reads == "part":
        return min(sum(inputs), written)
    if reads == "indexed":
        return min(sum(inputs[:1]), written) + sum(inputs[1:])
    if reads == "one group" and matmul:
        return inputs[0] + min(inputs[1], matmul.k * matmul.n * matmul.weight_bits // 8)
    return sum(inputs)


def matmul_of(tensors: Sequence[Tensor], *, grouped: bool = False) -> Matmul | None:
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
