"""What a dialect of Chrome trace has to say about its events."""

import re
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from npu_tui.model.capture import Mode
from npu_tui.model.chips import Family
from npu_tui.model.pipes import Side, pipe_named
from npu_tui.model.trace import PS_PER_US, Events, Kind
from npu_tui.model.warnings import CaptureWarning
from npu_tui.readers.traces.lanes import LanePlace


class DialectTrack(NamedTuple):
    """A pid and tid of one file. `process` and `thread` are their names, or the ids again."""

    file: str
    pid: str
    tid: str
    process: str
    thread: str


class Survey(NamedTuple):
    """What a dialect is recognised by."""

    tracks: Sequence[DialectTrack]
    """Those that hold events."""
    has_addresses: bool
    """Events carry the address of an instruction."""
    names: frozenset[str]
    hints: frozenset[str]

    def has_process(self, pattern: re.Pattern[str]) -> bool:
        return any(pattern.fullmatch(track.process) for track in self.tracks)

    def has_thread(self, pattern: re.Pattern[str]) -> bool:
        return any(pattern.fullmatch(track.thread) for track in self.tracks)


class Dialect(Struct, frozen=True, kw_only=True):
    name: str
    producer: str
    unit: Literal["us", "ns", "cycles"]
    """Of `ts` and `dur`. The file's `displayTimeUnit` is never believed."""
    recognises: Callable[[Survey], bool]
    place: Callable[[DialectTrack, str], LanePlace | None]
    """From the track and the event's hint. None leaves the event out, by design."""
    hint: Callable[[str, str], str] = lambda name, hint: hint
    """What `place` is told of an event, from its name and its own hint."""
    kind: Callable[[str, str, str], Kind] = lambda name, category, hint: Kind.WORK
    """From the event's name, category and hint."""
    mode: Mode | None = None
    family: Family | None = None
    sampled: bool = False
    spans_kernel: bool = False
    """The trace runs from the kernel's start to its end, so its extent is the duration."""
    is_application: bool = False
    synthetic: bool = False
    has_flags: bool = False
    has_counter_tracks: bool = False
    is_dependency: Callable[[str, str], bool] = lambda category, name: False
    """Whether a flow is a dependency."""
    flow_tolerance: float = 1e-4
    """How far a flow's end may miss its event, in `unit`."""
    pairs_in_file_order: bool = True
    instants_are_work: bool = False
    dummies: frozenset[str] = frozenset()
    real_gap: float = 0
    """A gap up to this long, in `unit`, is never taken for a damaged time."""
    clock: Callable[[Events, tuple[str, ...]], float | None] = lambda events, names: None
    caveats: tuple[CaptureWarning, ...] = ()

    @property
    def ticks_per_unit(self) -> int:
        return {"us": PS_PER_US, "ns": 1000, "cycles": 1}[self.unit]


def side_named(core: str) -> Side | None:
    """The side that a core's name tells."""
    if re.search(r"cube|aic(?!ore|pu)", core, re.IGNORECASE):
        return "cube"
    return "vector" if re.search(r"vec|aiv", core, re.IGNORECASE) else None


def on_core(core: str, lane: str, origin: str = "") -> LanePlace:
    """A lane of an AI core: a pipe if it is named like one."""
    pipe = pipe_named(lane)
    return LanePlace(core, pipe or lane, "pipe" if pipe else "other", side_named(core), origin)


def plain_lane(track: DialectTrack, origin: str = "") -> LanePlace:
    """A lane that is shown, after the cores, and enters no figure."""
    process = f"process {track.process}" if track.process.isdigit() else track.process or "trace"
    thread = f"thread {track.thread}" if track.thread.isdigit() else track.thread or "events"
    return LanePlace(process, thread, "other", origin=origin, rank=1)


def core_in_path(path: str) -> str:
    """The core of a file that holds one, which only its folder or its name tells."""
    folder, name = ("/" + path).split("/")[-2:]
    if match := re.fullmatch(r"core\d+(\.(cube|vec)core\d*)?", folder, re.IGNORECASE):
        return match[0]
    match = re.search(r"core_?(\d+)", name, re.IGNORECASE) or re.fullmatch(r"core_(\d+)", folder)
    return f"core{match[1]}" if match else "core"
