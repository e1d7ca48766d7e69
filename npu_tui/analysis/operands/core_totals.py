"""What a simulator's tables tell of each core, where there is no trace to tell more."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from npu_tui.analysis.cores import calls_by_core
from npu_tui.analysis.occupancy import WORKING_SHARE
from npu_tui.analysis.operands.sites import has_known_layout, table_sites
from npu_tui.model.capture import Kernel
from npu_tui.model.tables import Instruction
from npu_tui.model.text import natural_key, printable
from npu_tui.model.trace import Kind


class CoreTotal(Struct, frozen=True, kw_only=True):
    name: str
    calls: int
    works: bool
    least_busy_us: dict[str, float]
    """By pipe: the time of its longest row. Rows overlap, so their sum would be too much."""
    loaded_bytes: int | None


def _least_busy_us(rows: Sequence[Instruction]) -> dict[str, float]:
    longest: dict[str, float] = {}
    for row in rows:
        if row.kind == Kind.WORK and row.time_us:
            longest[row.pipe] = max(longest.get(row.pipe, 0), row.time_us)
    return longest


def _loaded_bytes(rows: Sequence[Instruction]) -> int | None:
    loaded = 0
    for site in table_sites([row for row in rows if row.pipe == "MTE2"]):
        if site.call.copy is None:
            return None
        loaded += site.calls * site.call.copy.bytes
    return loaded or None


def core_totals(kernel: Kernel) -> list[CoreTotal]:
    """Those that work first."""
    by_core: dict[str, list[Instruction]] = defaultdict(list)
    for row in kernel.instructions:
        by_core[row.core].append(row)
    calls, decodes = calls_by_core(kernel), has_known_layout(kernel)
    least = WORKING_SHARE * max(calls.values(), default=0)
    totals = [
        CoreTotal(
            name=printable(core),
            calls=calls[core],
            works=calls[core] > least,
            least_busy_us=_least_busy_us(rows),
            loaded_bytes=_loaded_bytes(rows) if decodes else None,
        )
        for core, rows in by_core.items()
    ]
    return sorted(totals, key=lambda total: (not total.works, natural_key(total.name)))
