"""What reading a kernel's source gives. Plain data, which is cheap to import."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from npu_tui.model.chips import Chip

WrittenIn = Literal["ascendc", "triton", "tilelang"]
SourceStatus = Literal["read", "no-match", "ambiguous", "unreadable"]


class SoughtKernel(Struct, frozen=True, kw_only=True):
    """What a capture knows of the kernel whose source is wanted."""

    name: str | None
    """None where the capture names no kernel."""
    operator: str | None = None
    library: bool = False
    """Whether it looks like one of the vendor's own operators."""
    chip: Chip | None = None
    macros: Mapping[str, str] = {}
    """Those that the build is known to have set. They override the build files."""
    load_bytes: float | None = None
    """The measured size of the loads that move most of the data. It overrides sizes in the source."""
    blocks: int | None = None
    uses_both_vector_cores: bool = False
    uses_cube: bool | None = None
    pipes_overlap: bool | None = None
    """None where the counters do not tell."""
    near_floor: bool = False
    """It takes little more than the least time that its work needs."""


class SourcePlace(Struct, frozen=True):
    file: str
    """As `SourceFiles` names it: an absolute path, or the key of a stored text."""
    line: int
    """From 1."""
    text: str
    """The code there, on one line: `BUFFER_NUM = 1`."""
    numbers: tuple[str, ...] = ()
    """What the names in `text` were worked out to be: `ROWS = 8192`."""


class Sighting(Struct, frozen=True):
    """A pattern that was found."""

    pattern: str
    reason: str
    """A sentence for users."""
    place: SourcePlace


class LeverEvidence(Struct, frozen=True, kw_only=True):
    places: tuple[SourcePlace, ...] = ()
    """Where the edit would be made, the best first."""
    cue: Sighting | None = None
    """A sign that the edit is needed. It says nothing of whether the edit would pay."""
    in_place: Sighting | None = None
    """Proof that the edit has been made. With neither this nor a cue, the source does not tell."""


class SourceReading(Struct, frozen=True, kw_only=True):
    status: SourceStatus
    message: str | None = None
    """For users: why nothing was read, or what is in doubt."""
    written_in: WrittenIn | None = None
    entry: SourcePlace | None = None
    """Where the kernel is defined. Its `text` is the kernel's name."""
    files: tuple[str, ...] = ()
    """Those that the evidence rests on, the kernel's own first."""
    variant: tuple[SourcePlace, ...] = ()
    """Macros that chose the code that was read, and that a build can set otherwise."""
    levers: Mapping[str, LeverEvidence] = {}
    """By the lever's id. One of which the source says nothing is absent."""
