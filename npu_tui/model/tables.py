"""Tables: a capture's files as they were written, and the simulator's totals by instruction and line."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import Struct

from npu_tui.model.trace import Kind

if TYPE_CHECKING:
    from collections.abc import Callable

    import polars as pl

    from npu_tui.model.progress import Monitor


class Table(Struct, frozen=True, eq=False):
    """A raw table. `load` gives it with every cell as text, and may read a file to do so."""

    title: str
    load: Callable[[Monitor], pl.DataFrame]


class Instruction(Struct, frozen=True):
    """All executions of one address on one core. Instructions overlap, so their times do not add up."""

    core: str
    address: str
    opcode: str
    pipe: str
    kind: Kind
    calls: int | None
    cycles: float | None
    """The sum of their latencies."""
    time_us: float | None
    """The union of their intervals."""
    detail: str = ""
    code: str = ""


class StallSite(Struct, frozen=True):
    """The PC samples that found one instruction stalled, over all cores."""

    address: str
    code: str
    """Its stack of `file:line`, the innermost first; empty without debug information."""
    samples: dict[str, float]
    """By the reason of the stall."""


class LineTotal(Struct, frozen=True):
    """A source line on one core. Inclusive: an instruction counts for every frame of its stack."""

    core: str
    code: str
    calls: int | None
    cycles: float | None
    time_us: float | None
