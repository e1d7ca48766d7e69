"""What is kept about a saved run: `run.json` is a `SavedRun`, with the `version` of its format."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr
from npu_tui.model.recipe import CollectFailure, Recipe
from npu_tui.model.text import printable
from npu_tui.model.warnings import CaptureWarning

LABEL_CHARACTERS = 80


class Summary(Struct, frozen=True, kw_only=True):
    """One line about a capture, so that listing it reads no data."""

    kernel: str | None = None
    """The kernel that takes the most time."""
    kernels: int = 0
    captures: int = 1
    producer: str | None = None
    chip: str | None = None
    duration_us: float | None = None
    """Of `kernel`: the median over launches, or else the span of its trace."""
    span_cycles: float | None = None
    """Of `kernel`, where its trace counts cycles and there is no time."""
    total_us: float | None = None
    """Of all launches of all kernels; of one repeat, if there are several."""
    headline: str | None = None
    synthetic: bool = False


class StoredFile(Struct, frozen=True):
    path: str
    """Relative to the run's root; `.` if the root is this file."""
    size: int
    sha256: str
    changed_ns: int
    """Its ctime when it was hashed. A big file that still has it is not hashed again."""


class SourceEdit(Struct, frozen=True):
    """The state of the git repository that a run was built from. Its diff is a file beside the record."""

    repository: str
    commit: str
    changed: tuple[str, ...] = ()
    """The tracked files that differed from the commit, and new source files."""
    left_out: tuple[str, ...] = ()
    """Those of them that are not in the diff: binary, or past the size limit."""
    only_named: tuple[str, ...] | None = None
    """Those that are not in it because they may hold secrets. None in a run of 0.2, which kept them."""

    @property
    def in_diff(self) -> list[str]:
        lacking = {*self.left_out, *(self.only_named or ())}
        return [name for name in self.changed if name not in lacking]


class IsolationRuns(Struct, frozen=True):
    """The ids of the runs that measured each half of an MC² kernel alone."""

    compute_only: str
    comm_only: str


class RunOrigin(Struct, frozen=True, kw_only=True):
    """What a run's maker knows, and its files do not."""

    tensors: str | None = None
    """As `--tensors` takes them."""
    case_tensors: dict[str, str] = {}
    """By case, where each has its own."""
    op: str | None = None
    check_passed: bool | None = None
    """None if its recipe has no check."""
    failure: CollectFailure | None = None
    """Its check or its application failed, or it met its time limit. Such a run is never the best."""
    repeats: int = 1
    """With more than one, each is in a folder that `REPEAT_FOLDER` matches."""
    edit: SourceEdit | None = None
    sweep: str | None = None
    """The id of the sweep that made it."""
    values: dict[str, str] = {}
    """Its setting in that sweep."""
    isolation: IsolationRuns | None = None
    project: str | None = None
    """The project that it was collected or imported in. `project_of_run` also answers for older runs."""
    notes: tuple[str, ...] = ()
    """What the person who packed it wrote."""
    packed_on: str | None = None
    """The day on which someone packed it. Its recipe is then another person's, and is never run."""


class SavedRun(RunOrigin, frozen=True, kw_only=True):
    id: str
    saved: Annotated[datetime, Meta(tz=True)]
    label: str | None = None
    aliases: tuple[str, ...] = ()
    """Labels under which the same data was imported before. They still find the run."""
    starred: bool = False
    summary: Summary
    source: str
    """The path that was imported."""
    copy: str | None = None
    """The root of the copied data, relative to the run's folder. None if it stays at `source`."""
    captures: tuple[str, ...]
    """Relative to the root."""
    digest: str
    """Of the data, wherever it lies. No two runs share it."""
    recipe: Recipe | None = None
    provenance: dict[str, str] = {}
    conditions: dict[str, str] = {}
    warnings: tuple[CaptureWarning, ...] = ()
    files: tuple[StoredFile, ...]
    unpacked_in: str | None = None
    """The temporary folder of a packed run that is open and not saved."""

    @property
    def name(self) -> str:
        """What commands take."""
        return self.label or self.id

    @property
    def names(self) -> tuple[str, ...]:
        return (self.id, *filter(None, (self.label, *self.aliases)))

    @property
    def linked(self) -> bool:
        return self.copy is None

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)


class UnreadableRun(Struct, frozen=True):
    """A run whose record is damaged, or is of a newer format."""

    folder: Path
    reason: str


class RunList(Struct, frozen=True):
    runs: tuple[SavedRun, ...] = ()
    """Newest first."""
    unreadable: tuple[UnreadableRun, ...] = ()

    def find(self, name: str) -> SavedRun | None:
        return next((run for run in self.runs if name in (run.id, run.label) or name in run.aliases), None)

    def with_digest(self, digest: str) -> SavedRun | None:
        return next((run for run in self.runs if run.digest == digest), None)


def checked_label(label: str) -> str:
    """A label must work as an argument wherever a path does."""
    label = label.strip()
    faults = (
        (not label, tr("a label cannot be empty")),
        (
            len(label) > LABEL_CHARACTERS,
            tr("a label cannot be longer than {limit} characters", limit=LABEL_CHARACTERS),
        ),
        (label != printable(label), tr("a label cannot hold control characters")),
        ("/" in label or label in (".", ".."), tr("a label cannot look like a path")),
        (label.startswith("-"), tr("a label cannot start with a dash")),
    )
    for found, fault in faults:
        if found:
            raise UsageError(fault)
    return label
