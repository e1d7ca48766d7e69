"""Tensors' types and sizes, and the text in which a user gives them: `8x64:fp16,64:fp16->8x64:fp16`."""

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from npu_tui.model.capture import Tensor
from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr

Shape = tuple[int, ...]

EXAMPLE_SPEC = "8192x8192:fp16,8192x8192:fp16->8192x8192:fp16"
_LONGEST_SPEC = 4096
_MOST_ELEMENTS = 2**60


class DataType(Struct, frozen=True):
    short: str
    """As users write it."""
    name: str
    """As the profilers write it."""
    bits: int
    aliases: tuple[str, ...] = ()


DATA_TYPES = (
    DataType("fp16", "FLOAT16", 16, ("half", "f16")),
    DataType("bf16", "BF16", 16, ("bfloat16",)),
    DataType("fp32", "FLOAT", 32, ("float32", "f32")),
    DataType("hf32", "HF32", 32),
    DataType("fp64", "DOUBLE", 64, ("float64", "f64")),
    DataType("fp8", "FLOAT8_E4M3FN", 8, ("float8", "float8_e4m3", "fp8_e4m3", "mxfp8")),
    DataType("fp8_e5m2", "FLOAT8_E5M2", 8),
    DataType("fp8_e8m0", "FLOAT8_E8M0", 8),
    DataType("hif8", "HIFLOAT8", 8),
    DataType("fp4", "FLOAT4_E2M1", 4, ("float4", "fp4_e2m1", "mxfp4")),
    DataType("fp4_e1m2", "FLOAT4_E1M2", 4),
    *(DataType(f"int{bits}", f"INT{bits}", bits, (f"i{bits}", f"s{bits}")) for bits in (4, 8, 16, 32, 64)),
    *(DataType(f"uint{bits}", f"UINT{bits}", bits, (f"u{bits}",)) for bits in (1, 8, 16, 32, 64)),
    DataType("bool", "BOOL", 8),
    *(DataType(f"complex{bits}", f"COMPLEX{bits}", bits) for bits in (32, 64, 128)),
)
_BY_NAME = {name.lower(): each for each in DATA_TYPES for name in (each.short, each.name, *each.aliases)}
FP16 = _BY_NAME["fp16"]
HF32 = _BY_NAME["hf32"]


class SizedTensor(Struct, frozen=True):
    """A tensor whose sides and type are understood."""

    shape: Shape
    dtype: DataType
    format: str

    @property
    def elements(self) -> int:
        return math.prod(self.shape)

    @property
    def bytes(self) -> int:
        return (self.elements * self.dtype.bits + 7) // 8

    @property
    def is_index(self) -> bool:
        return self.dtype.short in ("int32", "int64")


@lru_cache(maxsize=256)
def data_type(name: str) -> DataType | None:
    return _BY_NAME.get(name.lower().removeprefix("dt_").removeprefix("torch.").removesuffix("_t"))


@lru_cache(maxsize=4096)
def dimensions(shape: str) -> Shape | None:
    """Empty for a scalar; None where a side is dynamic, or the shape is no shape."""
    if not shape:
        return ()
    if not re.fullmatch(r"[0-9]{1,18}(x[0-9]{1,18}){0,31}", shape):
        return None
    sides = tuple(map(int, shape.split("x")))
    return sides if math.prod(sides) <= _MOST_ELEMENTS else None


@lru_cache(maxsize=4096)
def tensor_bytes(tensor: Tensor) -> int | None:
    """0 for an optional input that is absent; None where the shape or the type is not understood."""
    sides, dtype = dimensions(tensor.shape), data_type(tensor.dtype)
    if sides is None or dtype is None:
        return None if tensor.shape else 0
    return (math.prod(sides) * dtype.bits + 7) // 8


def sized_tensors(tensors: Sequence[Tensor], role: Literal["input", "output"]) -> list[SizedTensor]:
    """Without scalars, empty slots and tensors of no elements."""
    sized = []
    for tensor in tensors:
        sides, dtype = dimensions(tensor.shape), data_type(tensor.dtype)
        if tensor.role == role and sides and dtype and 0 not in sides:
            sized.append(SizedTensor(sides, dtype, tensor.format))
    return sized


def parse_tensors(spec: str) -> tuple[Tensor, ...]:
    """Inputs, then `->` and outputs. Either may be empty. A scalar's shape is `1` or `()`."""
    if len(spec) > _LONGEST_SPEC:
        raise UsageError(tr("the tensors are over {limit} characters long", limit=_LONGEST_SPEC))
    # A Chinese keyboard types full-width commas and colons.
    text = re.sub(r"\s+", "", unicodedata.normalize("NFKC", spec)).replace("→", "->")
    inputs, _, outputs = text.partition("->")
    tensors = _side("input", inputs) + _side("output", outputs)
    if not tensors:
        raise UsageError(tr("no tensors are given: write them as {example}", example=EXAMPLE_SPEC))
    return tensors


def _side(role: Literal["input", "output"], text: str) -> tuple[Tensor, ...]:
    return tuple(_tensor(role, part) for part in re.split("[,;]", text) if part)


def _tensor(role: Literal["input", "output"], text: str) -> Tensor:
    written, colon, type_name = text.partition(":")
    shape = "" if written == "()" else re.sub("[X*×]", "x", written)
    sides = dimensions(shape)
    if not (written and colon) or sides is None or 0 in sides or "->" in text:
        raise UsageError(
            tr(
                "{text} is no tensor: write SHAPE:TYPE with sides above 0, as in {example}",
                text=repr(text),
                example=EXAMPLE_SPEC,
            )
        )
    dtype = data_type(type_name)
    if dtype is None:
        known = ", ".join(each.short for each in DATA_TYPES)
        raise UsageError(tr("unknown type {name}: give one of {known}", name=repr(type_name), known=known))
    return Tensor(role, shape, dtype.name, "ND")


def tensors_spec(tensors: Sequence[Tensor]) -> str:
    """What `parse_tensors` reads. Empty slots are left out, and with them scalars."""

    def written(tensor: Tensor) -> str:
        dtype = data_type(tensor.dtype)
        return f"{tensor.shape}:{dtype.short if dtype else tensor.dtype}"

    present = [tensor for tensor in tensors if tensor.shape]
    inputs = ",".join(written(tensor) for tensor in present if tensor.role == "input")
    outputs = ",".join(written(tensor) for tensor in present if tensor.role == "output")
    return f"{inputs}->{outputs}" if outputs else inputs
