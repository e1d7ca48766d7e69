"""Opcodes that are not work, and the flags that they set and wait for. Shared by every simulator."""

import re
from typing import Literal

from npu_tui.model.pipes import pipe_named
from npu_tui.model.regex import Regex
from npu_tui.model.trace import Flag, Kind

_WAIT = r"H?WAIT_(?:FLAG|EVENT|INTRA_BLOCK|CROSS_CORE)|GET_BUF"
_SET = r"H?SET_(?:FLAG|EVENT|INTRA_BLOCK|CROSS_CORE)|RLS_BUF|FFTS_CROSS_CORE"
FLAG_OPCODE = Regex(f"{_WAIT}|{_SET}", re.IGNORECASE)

_KINDS = (
    (Regex(_WAIT, re.IGNORECASE), Kind.WAIT),
    (Regex(rf"{_SET}|BAR|PIPE_BARRIER|DSB$", re.IGNORECASE), Kind.SYNC),
    (Regex(r"MarkStamp\d|Region\d|Mark 0x|marker_|cache_time$|ccu_time$", re.IGNORECASE), Kind.MARK),
)
_CROSS_CORE = Regex(r"INTRA_BLOCK|CROSS_CORE|FLAG_DEV", re.IGNORECASE)
_SECOND_VECTOR = Regex(r"(veccore|aiv)1$", re.IGNORECASE)
_AS_THE_CUBE_COUNTS = {str(number): str(number + 16) for number in range(16)}
"""Each vector core numbers its flags from 0; to the cube core, the second one's are 16 to 31."""
_REACH: dict[int, Literal["side", "siblings", "partners"]] = {0: "side", 1: "siblings", 2: "partners"}
_NUMBER = Regex(r"0x[0-9a-f]{1,16}|[0-9]{1,18}", re.IGNORECASE)
_NAMED_PIPE = Regex(r"(WAIT|SET)_FLAG_(\w+)", re.IGNORECASE)
_LONGEST_DETAIL = 1000
_FIELD = Regex(r"([A-Za-z_ ]+)[:=]\s*(?:X\d+=)?(\w+)")
"""A register is given with its value, as in `XT:X2=0x121`."""


def instruction_kind(name: str, category: str = "", hint: str = "") -> Kind:
    return next((kind for pattern, kind in _KINDS if pattern.match(name)), Kind.WORK)


def parse_flag(name: str, detail: str, core: str, lane: str) -> Flag | None:
    """The flag of a set or wait on `lane`; None if the event does not say which it is."""
    fields = {
        re.sub("[ _]", "", key).upper(): value for key, value in _FIELD.findall(detail[:_LONGEST_DETAIL])
    }
    number = fields.get("FLAGID") or fields.get("EVENTID") or fields.get("SYNCID") or ""
    if _CROSS_CORE.search(name):
        return _cross_core_flag(name.upper(), fields, number, core)
    source = fields.get("PIPE") or fields.get("PIPETYPE")
    target = fields.get("TRIGGERPIPE") or fields.get("TIGGERPIPE")  # The second is the 310P's spelling.
    if source and target:
        return Flag(pipe_named(source) or source, pipe_named(target) or target, number)
    if (match := _NAMED_PIPE.fullmatch(name)) and (other := pipe_named(match[2])):
        return Flag(other, lane, number) if match[1].upper() == "WAIT" else Flag(lane, other, number)
    return None


def _cross_core_flag(name: str, fields: dict[str, str], number: str, core: str) -> Flag:
    """An A2's set has its flag in a register, as 1 | mode << 4 | flag << 8; its FLAGID is always 0."""
    if "INTRA_BLOCK" in name:
        own = _AS_THE_CUBE_COUNTS.get(number, number) if _SECOND_VECTOR.search(core) else number
        return Flag(None, None, own, cross_core=True)
    operand = fields.get("UIMM") or fields.get("XT") or ""
    if not _NUMBER.fullmatch(operand):
        return Flag(None, None, number, cross_core=True)
    value = int(operand, 16 if "x" in operand.lower() else 10)
    if "WAIT" in name:
        return Flag(None, None, str(value & 15), cross_core=True)
    return Flag(None, None, str(value >> 8 & 15), cross_core=True, reach=_REACH.get(value >> 4 & 3))
