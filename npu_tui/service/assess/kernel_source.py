"""Where a kernel's source is looked for, and what was found."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from npu_tui.analysis.kernel import KernelStats
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.language import in_sequence, tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.project import project_of
from npu_tui.model.recipe import Recipe
from npu_tui.model.text import printable
from npu_tui.source.evidence import SoughtKernel, SourceReading
from npu_tui.source.files import SourceFiles
from npu_tui.source.registered import RegisteredOperators
from npu_tui.verdict.operators import is_librarys
from npu_tui.verdict.source_hints import file_name, place_name

if TYPE_CHECKING:
    from npu_tui.workspace.record import SavedRun

_FILES_NAMED = 4
_USES_CUBE = {"cube": True, "vector": False}
"""A `mix` kernel may leave either side idle."""
_NEAR_FLOOR = 0.8
_IN_TURNS_PCT = 105
_WORKING_PCT = 85
_DEFINE = re.compile(r"(?<![\w-])-D ?(\w+)(?:=([^\s;&|'\"]+))?")


class KernelSource:
    """What came of looking for one kernel's source."""

    def __init__(
        self, reading: SourceReading, files: SourceFiles, recipe: Recipe | None, *, as_built: bool
    ) -> None:
        self.reading, self.files, self._recipe = reading, files, recipe
        self.as_built = as_built
        """The text was stored with the run or the capture. Otherwise it may be newer than they are."""

    @property
    def is_read(self) -> bool:
        return self.reading.status == "read"

    @property
    def note(self) -> str | None:
        """Which files were read, or why none were."""
        if not self.is_read:
            return self.reading.message
        own, *others = self.reading.files
        # Its folder tells a kernel's file from its copies.
        names = ["/".join(own.split("/")[-2:]), *map(file_name, others)]
        files = ", ".join(names[:_FILES_NAMED])
        if more := len(names[_FILES_NAMED:]):
            files = tr("{files} and {count} more", files=files, count=more)
        if self.as_built:
            said = [
                tr("Lines are read, not measured, from the source as it was built: {files}.", files=files)
            ]
        else:
            said = [tr("Lines are read, not measured, from the source as it is now: {files}.", files=files)]
        if macros := [f"{self.mask(each.text)} ({place_name(each)})" for each in self.reading.variant]:
            said.append(tr("That assumes {macros}.", macros=", ".join(macros[:_FILES_NAMED])))
        return printable(in_sequence((*said, self.reading.message)))

    def mask(self, text: str) -> str:
        from npu_tui.model.secrets import Secrets

        return Secrets([self._recipe]).mask(text)

    @cached_property
    def texts(self) -> dict[str, str]:
        """Of the files that were read, without their secrets."""
        return {path: self.mask(self.files.text(path) or "") for path in self.reading.files}


def sought_kernel(kernel: Kernel, recipe: Recipe | None) -> SoughtKernel:
    defined = _DEFINE.findall(recipe.build or "") if recipe else []
    return SoughtKernel(
        name=kernel.name if kernel.named else None,
        operator=kernel.operator,
        library=is_librarys(kernel),
        chip=kernel.chip,
        macros={name: value or "1" for name, value in defined},
    )


def _with_measurements(sought: SoughtKernel, stats: KernelStats) -> SoughtKernel:
    kernel, floor = stats.kernel, stats.floor
    return replace(
        sought,
        load_bytes=_load_bytes(stats),
        blocks=kernel.blocks,
        uses_both_vector_cores=(kernel.vector_blocks or 0) > (kernel.blocks or math.inf),
        uses_cube=_USES_CUBE.get(kernel.kind or ""),
        pipes_overlap=_pipes_overlap(stats),
        near_floor=bool(floor and floor.measured_us and floor.cold_us >= _NEAR_FLOOR * floor.measured_us),
    )


def _pipes_overlap(stats: KernelStats) -> bool | None:
    sides = stats.active("counters") or stats.active("trace")
    if len(sides) != 1:
        return None
    shares = [pct for pipe, pct in sides[0].busy_pct.items() if pipe != "SCALAR"]
    if sum(shares) > _IN_TURNS_PCT:
        return True
    # The sum of a short kernel, or of one with a single busy pipe, is low in any case.
    return False if sum(shares) >= _WORKING_PCT and max(shares) < _WORKING_PCT else None


def _load_bytes(stats: KernelStats) -> float | None:
    """From the instructions, or else the counters' mean."""
    if decoded := stats.instructions.bulk_bytes("MTE2"):
        return decoded
    sizes = [side.copy_bytes.get("MTE2", 0) for side in stats.memory.sides] if stats.memory else []
    return max(sizes, default=0) or None


def recipe_places(recipe: Recipe) -> list[SourceFiles]:
    """Its own choice, or else its folder and then its project. A home folder is nobody's project."""
    if recipe.kernel_source:
        paths = [os.path.realpath(os.path.join(recipe.folder or os.curdir, recipe.kernel_source))]
    else:
        paths = list(dict.fromkeys((os.path.realpath(recipe.folder or os.curdir), project_of(recipe.folder))))
    too_wide = (os.path.realpath(os.path.expanduser("~")), os.sep)
    found = [path for path in paths if os.path.exists(path)]
    return [SourceFiles.on_disk(Path(path), chosen=path not in too_wide) for path in found]


def read_first(
    places: Sequence[SourceFiles], sought: SoughtKernel, monitor: Monitor = UNWATCHED
) -> tuple[SourceReading, SourceFiles]:
    """From the first place that has the kernel, or else the last."""
    from npu_tui.source.reading import read_kernel

    for files in places:
        reading = read_kernel(files, sought, monitor)
        if reading.status != "no-match":
            break
    return reading, files


class SourceFinder:
    """Looks in the source as it was built, in the place that the user gave, or in the project."""

    def __init__(self, given: str | os.PathLike[str] | None = None) -> None:
        self._given = None if given is None else SourceFiles.on_disk(Path(os.path.expanduser(given)))
        self._nearby: dict[tuple[str | None, str | None], list[SourceFiles]] = {}
        self._custom: dict[str, tuple[set[str], RegisteredOperators]] = {}
        self._found: dict[object, KernelSource | None] = {}

    def find(
        self, capture: Capture, stats: KernelStats, run: SavedRun | None, monitor: Monitor
    ) -> KernelSource | None:
        """None if there was no place that should have it."""
        kernel = stats.kernel
        if not kernel.runs_on_cores or (self._given is None and not self._may_be_own(kernel, run)):
            return None
        sought = _with_measurements(sought_kernel(kernel, run.recipe if run else None), stats)
        # A model launches one kernel on many shapes.
        key = (
            capture,
            sought.name,
            sought.operator,
            sought.library,
            sought.load_bytes,
            sought.blocks,
            sought.pipes_overlap,
            sought.near_floor,
        )
        if key not in self._found:
            self._found[key] = self._find(capture, kernel, run, sought, monitor)
        return self._found[key]

    def _may_be_own(self, kernel: Kernel, run: SavedRun | None) -> bool:
        """A custom operator is named like the library's. Its run kept its source, or its project has it."""
        if not is_librarys(kernel):
            return True
        if run is None:
            return False
        if run.recipe and run.recipe.kernel_source:
            return True
        if run.id not in self._custom:
            from npu_tui.service.runs.saved_code import run_source

            places = recipe_places(run.recipe) if run.recipe else []
            self._custom[run.id] = set(run_source(run).roots), RegisteredOperators(places)
        kept, registered = self._custom[run.id]
        return kernel.name in kept or registered.has(kernel)

    def _find(
        self, capture: Capture, kernel: Kernel, run: SavedRun | None, sought: SoughtKernel, monitor: Monitor
    ) -> KernelSource | None:
        recipe = run.recipe if run else None
        for files in _as_built(kernel, run):
            built = KernelSource(*read_first([files], sought, monitor), recipe, as_built=True)
            if built.is_read and self._is_wanted(built):
                return built
        places = [self._given] if self._given else self._places_near(capture, recipe)
        if not places:
            return None
        found = KernelSource(*read_first(places, sought, monitor), recipe, as_built=False)
        if found.reading.status == "no-match" and not found.files.chosen:
            return None
        if run and self._given is None and (changed := _changed_since(run, found.reading.files)):
            message = tr("{file} has changed since this run, so it was not used.", file=changed)
            found.reading = SourceReading(
                status="no-match", message=message, written_in=found.reading.written_in
            )
        return found

    def _is_wanted(self, built: KernelSource) -> bool:
        """A place that the user gives overrules it, unless that is where it came from."""
        if self._given is None:
            return True
        return Path(built.reading.files[0]).is_relative_to(os.path.realpath(self._given.root))

    def _places_near(self, capture: Capture, recipe: Recipe | None) -> list[SourceFiles]:
        key = (recipe.folder, recipe.kernel_source) if recipe else (None, None)
        if key not in self._nearby:
            self._nearby[key] = recipe_places(recipe) if recipe else _unchosen(os.curdir)
        # A sample has its source beside it.
        beside = _unchosen(capture.path) if capture.synthetic else []
        return [*beside, *self._nearby[key]]


def _unchosen(folder: str) -> list[SourceFiles]:
    with suppress(FileNotFoundError):  # The working folder was deleted.
        if os.path.isdir(folder):
            files = SourceFiles.on_disk(Path(folder), chosen=False)
            return [files] if files.paths else []
    return []


def _as_built(kernel: Kernel, run: SavedRun | None) -> Iterator[SourceFiles]:
    if run:
        from npu_tui.service.runs.saved_code import run_source

        stored = run_source(run)
        if stored.files:
            yield SourceFiles.stored(stored.files, stored.roots.get(kernel.name, ""))
    if kernel.sources:
        yield SourceFiles.stored(kernel.sources)


def _changed_since(run: SavedRun, paths: Sequence[str]) -> str | None:
    """The name of the first file that has."""
    for path in paths:
        with suppress(OSError):
            if os.path.getmtime(path) > run.saved.timestamp():
                return os.path.basename(path)
    return None
