"""Which of a kernel's variants ran. The capture rules some out, and the rest are read together."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from npu_tui.model.language import tr
from npu_tui.model.progress import Monitor
from npu_tui.source.evidence import SoughtKernel, SourcePlace
from npu_tui.source.files import SourceFiles
from npu_tui.source.finding import KernelEntry
from npu_tui.source.outline import Outline
from npu_tui.source.patterns import lever_evidence
from npu_tui.source.python.program import PythonProgram

if TYPE_CHECKING:
    from npu_tui.source.cpp.program import CppProgram

_MACROS_NAMED = 3


class KernelVariant(Struct):
    outline: Outline
    files: tuple[str, ...]
    macros: tuple[SourcePlace, ...]
    """Those whose defaults chose it."""
    doubt: str | None = None
    """For users."""


def _walked(program: CppProgram | PythonProgram, entry: KernelEntry, sought: SoughtKernel) -> KernelVariant:
    program.run()
    walk = program.walk
    outline = Outline(
        entry.written_in, sought, entry.place, walk.steps, walk.host, walk.whole, program.macros
    )
    return KernelVariant(outline, tuple(program.read), tuple(program.variant))


def cpp_variant(
    entry: KernelEntry, files: SourceFiles, sought: SoughtKernel, monitor: Monitor
) -> KernelVariant:
    """The one that the macros' defaults choose, unless there is reason to think that the build set others."""
    from npu_tui.source.cpp.program import CppProgram

    program = CppProgram(entry, files, sought, monitor)
    default = _walked(program, entry, sought)
    if not default.macros:
        return default
    # Near the floor, the advice that a wrong guess hides had little to gain.
    is_unsure = bool(program.disputed_by) and not sought.near_floor
    if not is_unsure and _could_have_run(default.outline) and not _lacks_its_overlap(default.outline):
        return default
    every = _walked(CppProgram(entry, files, sought, monitor, any_variant=True), entry, sought)
    every.files += tuple(program.disputed_by)
    every.doubt = tr(
        "The build may have changed {macros}, so all variants were read.",
        macros=", ".join(f"`{each.text}`" for each in default.macros[:_MACROS_NAMED]),
    )
    return every


def python_variant(
    entries: Sequence[KernelEntry], files: SourceFiles, sought: SoughtKernel, monitor: Monitor
) -> KernelVariant:
    """A file may build one of several TileLang functions of one name, depending on the shape."""

    def walked(some: Sequence[KernelEntry]) -> KernelVariant:
        monitor.step(tr("Reading the kernel's source"))
        return _walked(PythonProgram(some, files), some[0], sought)

    if len(entries) > 1:
        entries = [each for each in entries if _could_have_run(walked([each]).outline)] or entries
    variant = walked(entries)
    if len(entries) > 1:
        variant.doubt = tr(
            "{file} defines {count} kernels of this name, and the capture does not say which one ran.",
            file=entries[0].short_path,
            count=len(entries),
        )
    return variant


def _could_have_run(kernel: Outline) -> bool:
    sought = kernel.sought
    if not kernel.hottest("load", "store", "vector", "cube", "matmul-api", "element"):
        return False
    has_cube = bool(kernel.hottest("cube", "matmul-api"))
    if kernel.written_in == "tilelang" and sought.uses_cube not in (None, has_cube):
        return False
    if sought.uses_both_vector_cores and "__mix__(1,1)" in kernel.macros:
        return False
    counts = [launch.argument(0) for launch in kernel.launches]
    if sought.blocks is None or not counts:
        return True
    return any(count.capped or not count.numbers or sought.blocks in count.numbers for count in counts)


def _lacks_its_overlap(kernel: Outline) -> bool:
    if kernel.sought.pipes_overlap is not False:
        return False
    buffers = lever_evidence(kernel).get("double-buffer")
    return buffers is not None and buffers.in_place is not None
