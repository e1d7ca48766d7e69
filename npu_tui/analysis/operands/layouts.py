"""Where the fields lie in an instruction's registers, on A2, A3 and 310P. From Ascend/msopprof's decoder."""

import re
from collections.abc import Callable, Iterable

from msgspec import Struct

from npu_tui.model.regex import Regex

_BLOCK_BYTES, _FRACTAL_BYTES = 32, 512
_LONGEST_DETAIL = 1000
_FIELD = Regex(r"(\w+):\s*(?:X\d+=)?(\w+)")
"""`XM:X1=0x800200200`, or the 310P's `xmValue:0x10010`."""
_NUMBER = Regex(r"0x[0-9a-f]{1,16}|[0-9]{1,19}", re.IGNORECASE)
_TYPE_BITS = Regex(r"[A-Z]+(8|16|32|64)")
_OUTPUT_BITS = {
    **dict.fromkeys((1, 10, 11, 12, 13, 16), 16),
    **dict.fromkeys((8, 9, 23, 24), 8),
    **dict.fromkeys((21, 22, 25, 26), 4),
}
"""By the fixpipe's conversion. Every other gives 32 bits."""
_ONLY_ON_950 = Regex(
    r"ALIGN_?V2|2D_?V2|DN2NZ|NDDMA|INTRA_BLOCK|^(RV_|SIMT_|VF$|GET_BUF|RLS_BUF)", re.IGNORECASE
)
_WITH_REPEATS = Regex(r"(?!VREDUCEV2|VMS4)(V\w+|MOVEV)", re.IGNORECASE)
WRITES_SPECIAL_REGISTER = "MOV_SPR"


class Copy(Struct, frozen=True):
    """One call."""

    bytes: int
    bursts: int | None = None
    """The contiguous pieces that it moves."""
    pitch_bytes: int | None = None
    """From the start of one burst to that of the next, in global memory. None for a single burst."""


class Operands:
    """The fields of one instruction's `detail`."""

    def __init__(self, opcode: str, detail: str) -> None:
        self.opcode = opcode.upper()
        self._fields = dict(_FIELD.findall(detail[:_LONGEST_DETAIL].upper()))

    def word(self, name: str) -> str:
        return self._fields.get(name, "")

    def number(self, name: str) -> int | None:
        # On 310P `xm` is the register's number, and `xmValue` what it holds.
        text = self.word(f"{name}VALUE") or self.word(name)
        if not _NUMBER.fullmatch(text):
            return None
        return int(text, 16 if "X" in text else 10)

    @property
    def is_store(self) -> bool:
        return self.word("DST") == "OUT" or self.opcode.endswith("_TO_OUT")

    @property
    def is_load(self) -> bool:
        return self.word("SRC") == "OUT" or "_OUT_TO_" in self.opcode

    def written_to(self, register: str) -> int | None:
        """The value, if this instruction sets that special register."""
        if self.opcode.startswith(WRITES_SPECIAL_REGISTER) and self.word("SPR") == register:
            return self.number("XN")
        return None


def bits(value: int, first: int, last: int) -> int:
    return value >> first & (1 << last - first + 1) - 1


def _in_bursts(bursts: int, length_bytes: int, pitch_bytes: int | None) -> Copy:
    return Copy(bursts * length_bytes, bursts, pitch_bytes if bursts > 1 else None)


def _blocks(operands: Operands, xm: int, matrices: int | None) -> Copy | None:
    length = bits(xm, 16, 31)
    gap = bits(xm, 48, 63) if operands.is_store else bits(xm, 32, 47)
    return _in_bursts(bits(xm, 4, 15), length * _BLOCK_BYTES, (length + gap) * _BLOCK_BYTES)


def _unaligned(operands: Operands, xm: int, matrices: int | None) -> Copy | None:
    length_bytes, xt, pitch_bytes = bits(xm, 16, 36), operands.number("XT"), None
    if xt is not None and operands.is_store:
        pitch_bytes = length_bytes + bits(xt, 32, 63)
    elif xt is not None and operands.is_load:
        pitch_bytes = length_bytes + bits(xt, 0, 31)
    return _in_bursts(bits(xm, 4, 15), length_bytes, pitch_bytes)


def _rows_to_fractals(operands: Operands, xm: int, matrices: int | None) -> Copy | None:
    dtype, xt = _TYPE_BITS.fullmatch(operands.word("DTYPE")), operands.number("XT")
    if dtype is None or xt is None:
        return None
    size = int(dtype[1]) // 8
    return _in_bursts(bits(xm, 4, 15) * bits(xm, 16, 31), bits(xm, 32, 47) * size, bits(xt, 0, 15) * size)


def _fractals(operands: Operands, xm: int, matrices: int | None) -> Copy | None:
    pitch_bytes = bits(xm, 24, 39) * _FRACTAL_BYTES if operands.is_load else None
    return _in_bursts(bits(xm, 16, 23), _FRACTAL_BYTES, pitch_bytes)


def _results(operands: Operands, xm: int, matrices: int | None) -> Copy | None:
    if (xt := operands.number("XT")) is None:
        return None
    columns, rows = bits(xm, 4, 15), bits(xm, 16, 31)
    output_bits = _OUTPUT_BITS.get(bits(xt, 34, 38), 32)
    is_row_major = bits(xt, 43, 43)
    if not is_row_major:
        return Copy((columns + 15) // 16 * 16 * rows * output_bits // 8)
    if matrices is None:
        return None
    return _in_bursts(matrices * rows, columns * output_bits // 8, bits(xm, 32, 63) * output_bits // 8)


_LAYOUTS: dict[str, Callable[[Operands, int, int | None], Copy | None]] = {
    **dict.fromkeys(("MOV_OUT_TO_UB", "MOV_OUT_TO_L1", "MOV_UB_TO_OUT", "MOV_L1_TO_OUT"), _blocks),
    "MOV_SRC_TO_DST_ALIGN": _unaligned,
    "MOV_OUT_TO_L1_MULTI_ND2NZ": _rows_to_fractals,
    "LOAD_2D": _fractals,
    "LOAD_OUT_TO_L1_2D": _fractals,
    "FIX_L0C_TO_DST": _results,
}


def is_copy(opcode: str) -> bool:
    return opcode.upper() in _LAYOUTS


def has_repeats(opcode: str) -> bool:
    return bool(_WITH_REPEATS.fullmatch(opcode))


def shows_950(opcodes: Iterable[str]) -> bool:
    """It shares some opcodes with A2, and lays their fields out differently."""
    return any(map(_ONLY_ON_950.search, opcodes))


def decode_copy(operands: Operands, matrices: int | None) -> Copy | None:
    """`matrices` is the fixpipe's count from `ND_PARA`. None for what is no copy, or cannot be read."""
    layout, xm = _LAYOUTS.get(operands.opcode), operands.number("XM")
    if layout is None or xm is None:
        return None
    copy = layout(operands, xm, matrices)
    return copy if copy and copy.bytes else None


def decode_repeats(operands: Operands, counts_elements: bool) -> int | None:
    """`counts_elements`: the kernel uses the mask as a count, and such calls say 0 or 1 whatever they do."""
    if not has_repeats(operands.opcode):
        return None
    repeats, xt = operands.number("REPEAT"), operands.number("XT")
    if repeats is None and xt is not None:
        repeats = bits(xt, 56, 63)
    if not repeats or (counts_elements and repeats == 1):
        return None
    return repeats
