"""The Floor section of a report, and `kernels[].floor` of its JSON."""

from collections.abc import Iterator
from typing import TypedDict

from msgspec import Struct
from rich.console import Group

from npu_tui.analysis.floor.least_time import Bound, Floor
from npu_tui.analysis.floor.missing import Cause, NoFloor
from npu_tui.analysis.floor.rates import ChipBasis
from npu_tui.analysis.floor.work import Estimate
from npu_tui.analysis.kernel import KernelStats
from npu_tui.model.language import marked, tr
from npu_tui.model.units import byte_size, microseconds, percent, times
from npu_tui.render.document.blocks import Drawing, Fields, Paragraph, Section, Span
from npu_tui.render.document.json import copied
from npu_tui.render.floor.gauge import gauge_lines
from npu_tui.service.assess.memory import KernelMemory

BOUND_NAMES: dict[Bound, str] = {
    "compute": marked("cube"),
    "memory": marked("memory"),
    "l2": "L2",
    "launch": marked("launch cost"),
}
_CHIP_WORDS: dict[ChipBasis, str] = {
    "named": "{chip}",
    "inferred": marked("{chip}, inferred from its cores and clock. --soc names another."),
    "fastest": marked("{chip}, the fastest that it may be. Name it with --soc for a closer floor."),
}
_COLD_SHOWN_FROM = 1.05
"""Times the floor."""


class FloorJson(Struct):
    us: float
    bound: Bound
    reached_pct: float | None
    bytes: int
    operations: int | None
    formula: str
    near_limit: bool
    estimates: list[Estimate]
    tb_per_s: float | None
    tflops: float | None
    cold_us: float
    moved_bytes: float | None
    chip: str
    chip_basis: ChipBasis


class NoFloorJson(TypedDict):
    cause: Cause
    message: str


def floor_json(floor: Floor | None, memory: KernelMemory) -> FloorJson | None:
    if floor is None:
        return None
    rates = floor.rates
    return copied(FloorJson, floor, moved_bytes=memory.moved_bytes, chip=rates.chip, chip_basis=rates.basis)


def no_floor_json(missing: NoFloor | None) -> NoFloorJson | None:
    return None if missing is None else {"cause": missing.cause, "message": missing.message}


def floor_section(stats: KernelStats, memory: KernelMemory) -> Section:
    """Empty for a task that does not run on the cores."""
    floor, missing = stats.floor, stats.no_floor
    if floor is not None:
        gauge = Drawing(lambda palette, width: Group(*gauge_lines(floor, palette, width)))
        return Section(tr("Floor"), [gauge, _details(floor, memory.moved_bytes)])
    if missing is None or missing.cause == "not_on_cores":
        return Section(tr("Floor"), [])
    return Section(tr("Floor"), [Paragraph(Span(missing.message, "muted"))])


def _details(floor: Floor, moved_bytes: float | None) -> Fields:
    """Each limit's sum, the longest first, and what it rests on."""
    terms = sorted(floor.terms_us.items(), key=lambda term: -term[1])
    rows = [
        (tr("Limits"), f"{tr(BOUND_NAMES[bound])} {microseconds(us)} = {floor.formula_of(bound)}")
        for bound, us in terms
        if bound != "launch" or floor.bound == "launch"
    ]
    if floor.most_speedup and floor.estimated:
        left = tr("By this estimate it can be about {speedup} as fast.", speedup=times(floor.most_speedup))
        rows.insert(0, (tr("Left"), left))
    elif floor.most_speedup:
        left = tr(
            "For these shapes and types it can be at most {speedup} as fast.",
            speedup=times(floor.most_speedup),
        )
        rows.insert(0, (tr("Left"), left))
    rows.append((tr("Bytes"), _bytes_words(floor, moved_bytes)))
    rows.append((tr("Chip"), tr(_CHIP_WORDS[floor.rates.basis], chip=floor.rates.chip)))
    return Fields([*rows, *((tr("Note"), note) for note in _notes(floor))])


def _bytes_words(floor: Floor, moved_bytes: float | None) -> str:
    if not moved_bytes:
        read, written = byte_size(floor.work.read_bytes), byte_size(floor.work.written_bytes)
        return tr("It must read {read} and write {written}.", read=read, written=written)
    return tr(
        "The cores moved {moved}, which is {ratio} the {needed} that its tensors need.",
        moved=byte_size(moved_bytes),
        ratio=times(moved_bytes / floor.bytes),
        needed=byte_size(floor.bytes),
    )


def _notes(floor: Floor) -> Iterator[str]:
    measured_us = floor.measured_us
    if measured_us and not floor.cold and _COLD_SHOWN_FROM * floor.us < floor.cold_us <= measured_us:
        yield tr(
            "If no input starts in L2, it needs about {time}, which is {share} of its time.",
            time=microseconds(floor.cold_us),
            share=percent(100 * floor.cold_us / measured_us),
        )
    if floor.bound in ("l2", "launch"):
        yield tr("Even tuned kernels seldom reach this floor, so a low share alone proves nothing.")
    yield from floor.doubts()
