"""The sizes of copies and tiles, and the lines that decide them."""

import re
from collections.abc import Iterable, Sequence

from npu_tui.model.chips import KIB
from npu_tui.source.evidence import SourcePlace
from npu_tui.source.outline import KernelStep, Outline, origin_place
from npu_tui.source.values import ELEMENT_BYTES, UNKNOWN, Value, ValueOrigin, multiplied, whole_number

_TILE_NAME = re.compile(r"(?i)tile|block|chunk|base|step|sub|slice|copy|per_?(loop|iter)|ub_?\w|^b[mnkst]$")
_NO_TILE_NAME = re.compile(
    r"(?i)total|buf\w*_?(num|cnt|count)|stages|core|(?<!ub_)block_?(dim|num|idx|id|bytes)|num_?blocks|align|per_?(blk|c0)"
    r"|offset|addr|idx|last|tail|problem|byte_per|ub_?(size|bytes)$"
)
_ALIGNMENTS = ((32,), (256,), (512,))
"""In Ascend C, a `BLOCK_SIZE` of so many bytes is the unit that sizes are rounded to."""
BLOCK_BYTES = 32
_WIDEST_ELEMENT = 8
_LARGEST_BUFFERS = {"ub": 256 * KIB, "l0c": 256 * KIB, "l1": 1024 * KIB}
"""No known chip has more."""


def places_of(steps: Iterable[KernelStep]) -> list[SourcePlace]:
    return [step.place for step in list(steps)[:12]]


def settings_of(values: Iterable[Value]) -> list[SourcePlace]:
    """The lines where the numbers are written that these values come from."""
    return [origin_place(origin) for value in values for origin in value.origins if origin.literal][:12]


def tile_settings(values: Iterable[Value]) -> list[SourcePlace]:
    """The lines behind these values that set a tile's size. A plain number comes before a formula."""
    origins = [origin for value in values for origin in value.origins if _sets_a_tile(origin)]
    written = [origin for origin in origins if origin.literal and origin.numbers != (0,)]
    sure = [origin for origin in written if origin.numbers]
    worked_out = [origin for origin in origins if _is_formula(origin)]
    return [origin_place(origin) for origin in (sure[:6] + written[:6] + worked_out[::-1][:2])]


def _sets_a_tile(origin: ValueOrigin) -> bool:
    is_cpp = not origin.node.file.endswith(".py")
    if is_cpp and origin.name.upper() == "BLOCK_SIZE" and origin.numbers in _ALIGNMENTS:
        return False
    names = [name for name in (origin.name, origin.alias) if _TILE_NAME.search(name)]
    return any(not _NO_TILE_NAME.search(name) for name in names)


def _is_formula(origin: ValueOrigin) -> bool:
    """Such as `ub_size / 3` or `min(128, n)`."""
    kinds = {part.kind for part in origin.node.descendants()}
    return not origin.literal and bool(kinds & {"binary", "choice", "number"})


def hot(steps: Sequence[KernelStep]) -> list[KernelStep]:
    """Those in the deepest loops. Set-up and tails match patterns too."""
    deepest = max((len(step.loops) for step in steps), default=0)
    return [step for step in steps if len(step.loops) == deepest]


def local_side(copy: KernelStep, outline: Outline) -> Value:
    is_first = (copy.role == "load") == (outline.written_in == "ascendc")
    return copy.argument(0 if is_first else 1)


def global_side(copy: KernelStep, outline: Outline) -> Value:
    if outline.written_in == "triton":
        return copy.argument(0)
    is_second = (copy.role == "load") == (outline.written_in == "ascendc")
    return copy.argument(1 if is_second else 0)


def extents(copy: KernelStep, outline: Outline) -> tuple[Value, ...]:
    """The values that make up a copy's size."""
    if outline.written_in == "triton":
        return copy.argument(0).shape
    if outline.written_in == "tilelang":
        return local_side(copy, outline).shape
    size = copy.argument(2)
    fields = size.members.values.values() if size.members else ()
    return (*size.shape[:2], *size.items[:2], *fields) or copy.arguments[2:]


def field(parameters: Value, name: str, position: int) -> Value:
    """Of a structure, whether it was set by its name or given in order."""
    if parameters.members and name in parameters.members.values:
        return parameters.members.values[name]
    given = parameters.shape or parameters.items
    return given[position] if position < len(given) else UNKNOWN


def bursts(copy: KernelStep, element_bytes: int) -> tuple[Value, Value]:
    """In Ascend C: how many contiguous pieces a copy moves, and the bytes of each."""
    size, element = copy.argument(2), whole_number(element_bytes)
    if copy.name == "DataCopy" and size.numbers and len(copy.arguments) == 3:
        return whole_number(1), multiplied([size, element])
    if copy.name.startswith("asc_copy_") and copy.name.endswith("_align") and len(copy.arguments) > 3:
        return size, copy.argument(3)
    if size.name == "Nd2NzParams":
        rows = multiplied([field(size, "ndNum", 0), field(size, "nValue", 1)])
        return rows, multiplied([field(size, "dValue", 2), element])
    if size.name in ("DataCopyParams", "DataCopyExtParams", "list"):
        unit = whole_number(1 if copy.name == "DataCopyPad" else BLOCK_BYTES)
        return field(size, "blockCount", 0), multiplied([field(size, "blockLen", 1), unit])
    return UNKNOWN, UNKNOWN


def element_bytes(copy: KernelStep, outline: Outline) -> int | None:
    return local_side(copy, outline).element_bytes or global_side(copy, outline).element_bytes


def most_bytes(copy: KernelStep, outline: Outline) -> Value:
    element = element_bytes(copy, outline) or _WIDEST_ELEMENT
    if outline.written_in == "ascendc":
        return multiplied(bursts(copy, element))
    shape = extents(copy, outline)
    return multiplied([*shape, whole_number(element)]) if shape else UNKNOWN


def capacity(outline: Outline, buffer: str) -> int:
    chip = outline.sought.chip
    return int(getattr(chip.buffers, buffer)) if chip and chip.buffers else _LARGEST_BUFFERS[buffer]


def tile_shapes(outline: Outline) -> list[KernelStep]:
    """catlass: `using L1TileShape = GemmShape<128, 256, 256>`, in the user's file."""
    shapes = [step for step in outline.anywhere(r"\w*Shape") if step.role == "declare"]
    return [
        step for step in shapes if "Tile" in step.subject.variable and step.node.file == outline.entry.file
    ]


def operand_bytes(outline: Outline) -> int:
    """The narrowest element of catlass's `GemmType<half, ...>` or of a `MatmulType<GM, ND, half>`, or 1."""
    kinds = [step.templates[0] for step in outline.anywhere(r"Gem[mv]Type") if step.templates]
    for matmul in outline.hottest("declare", named=r"Matmul(Impl)?"):
        kinds += [operand.items[2] for operand in matmul.templates[:2] if len(operand.items) > 2]
    return min((ELEMENT_BYTES.get(kind.name, 1) for kind in kinds), default=1)


def placed_tensors(kernel: Outline) -> list[KernelStep]:
    """`LocalTensor<half> x(position, address, elements)`."""
    return [step for step in kernel.hottest("declare", named="LocalTensor") if len(step.arguments) == 3]


def least_bytes(tensor: KernelStep) -> int:
    element = ELEMENT_BYTES.get(tensor.templates[0].name, 1) if tensor.templates else 1
    return min(tensor.argument(2).numbers, default=0) * element
