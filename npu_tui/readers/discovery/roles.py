"""What a file is to a capture, and how it is recognised."""

from collections.abc import Callable, Iterable
from enum import Enum, auto
from typing import NamedTuple

from npu_tui.model.files import DataFile
from npu_tui.model.text import natural_key

CONTAINER_MAGICS = (b"npu-rep\0", b"cann-rep")


class Role(str, Enum):
    """The roles that readers tell apart. A format whose reader need not can use any other text."""

    # In a kernel-level profile.
    BASIC_INFO = auto()
    METRICS = auto()
    SUMMARY = auto()
    SUMMARY_DB = auto()
    SYMBOLS = auto()
    HARDWARE = auto()
    STATUS = auto()
    PRODUCER = auto()
    VISUALIZE = auto()
    INSTRUCTIONS = auto()
    LINES = auto()
    TRACE = auto()
    CORE_TRACE = auto()
    OTHER_TRACE = auto()
    MANIFEST = auto()
    # In a whole-application profile.
    TASKS = auto()
    TASK_TYPES = auto()
    TIMELINE = auto()
    STATISTICS = auto()
    PROFILER_INFO = auto()
    DATABASE = auto()
    ANALYSIS_DATABASE = auto()
    OPERATOR_TOTALS = auto()
    STEP_TOTALS = auto()
    COLLECTIVES = auto()
    JOB_METADATA = auto()
    DEVICE_INFO = auto()
    SAMPLE_SETTINGS = auto()
    # In PyPTO's raw swimlane.
    SWIMLANE_RECORDS = auto()
    TASK_GRAPH = auto()
    KERNEL_NAMES = auto()
    # Anywhere.
    STAMP_TABLE = auto()
    SYNTHETIC = auto()
    # A capture by itself.
    CONTAINER = auto()
    LOOSE_METRICS = auto()
    STAMP_LOG = auto()
    TASK_LIST = auto()
    CLUSTER_STEPS = auto()


class FileKind(NamedTuple):
    """One kind of file. Its name is tried first; the three tests are for a file under any other name."""

    role: str
    name: str | None = None
    """A pattern for the whole name that the profiler gives it, in any letter case."""
    begins: Callable[[DataFile, bytes], object] | None = None
    """A test of the file, given its first 16 KiB."""
    header: Callable[[set[str]], bool] | None = None
    """A test of a CSV header's column keys."""
    mentions: Callable[[bytes], object] | None = None
    """A test of text that is no table. It gets much more of a file that the user named."""
    companion: bool = False
    """It adds to a capture, and is none by itself."""
    folder: str | None = None
    """For a name that other programs use too: a pattern for the folder that it must lie in."""


class Member(NamedTuple):
    role: str
    file: DataFile


def files_of(members: Iterable[Member], role: str) -> list[DataFile]:
    """In natural order. A file that is there both plain and gzipped counts once."""
    files = {member.file.path: member.file for member in members if member.role == role}
    if len(files) < 2:
        return list(files.values())
    kept = (path for path in files if not (path.endswith(".gz") and path.removesuffix(".gz") in files))
    return [files[path] for path in sorted(kept, key=natural_key)]
