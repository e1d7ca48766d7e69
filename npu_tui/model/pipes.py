"""The pipes of an AI core, and the memories between them."""

import re
from typing import Literal

from npu_tui.model.language import marked

Side = Literal["cube", "vector"]
SIDES: tuple[Side, ...] = ("cube", "vector")

PIPES = ("MTE2", "MTE1", "CUBE", "VECTOR", "FIXP", "MTE3", "SCALAR")
"""In the order that data flows through them."""

COMPUTE_PIPES = ("CUBE", "VECTOR")
BUBBLE_CAUSES = ("MTE2", "MTE1", "FIXP", "MTE3", "SCALAR")
"""An idle instant of the main pipe goes to the first of these that is busy."""

PIPE_JOBS = {
    "MTE2": marked("loads from global memory"),
    "MTE1": marked("moves from L1 to L0"),
    "CUBE": marked("matrix arithmetic"),
    "VECTOR": marked("vector arithmetic"),
    "FIXP": marked("moves results out of L0C"),
    "MTE3": marked("stores to global memory"),
    "SCALAR": marked("addresses, branches and issuing"),
}

_SPELLINGS = {
    "VECTOR": ("V", "VEC", "RVECEX", "RVECLD", "RVECST", "RVECSU", "RVECLP"),
    "CUBE": ("M", "MAC"),
    "SCALAR": ("S", "SCALARLDST", "SCALAR_LDST"),
    "FIXP": ("F", "FIX", "FIXPIPE"),
}
_WARP = re.compile(r"(SIMT_(INSTR_)?)?WARP_?\d+")
"""The simulators give each warp of a SIMT kernel a lane. The vector unit runs them all."""
_PIPE_BY_NAME = {pipe: pipe for pipe in PIPES} | {
    spelling: pipe for pipe, spellings in _SPELLINGS.items() for spelling in spellings
}


def pipe_named(name: str) -> str | None:
    """The pipe that a profiler means by `name`, with sub-lanes folded in; None if it is no pipe."""
    name = name.strip().upper().removeprefix("PIPE_")
    return "VECTOR" if _WARP.fullmatch(name) else _PIPE_BY_NAME.get(name)


EDGES = (
    "GM>L2", "L2>GM",
    "GM>CORE", "CORE>GM",
    "GM>L1", "L1>GM", "L1>L0A", "L1>L0B", "L0A>CUBE", "L0B>CUBE", "CUBE>L0C", "L0C>CUBE", "L0C>GM", "L0C>L1",
    "GM>UB", "UB>GM", "UB>VECTOR", "VECTOR>UB", "UB>SCALAR", "SCALAR>UB", "L0C>VECTOR", "VECTOR>L0C",
)  # fmt: skip
"""Paths that data takes, as `FROM>TO`.

Only `GM>L2` and `L2>GM` are traffic of the memory chips. Every other `GM` is the core's view of global
memory and includes L2 hits. `GM>CORE` and `CORE>GM` are all of a core's reads and writes, so they contain
the other GM edges.
"""
