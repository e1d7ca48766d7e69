"""What every reader is given."""

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.model.chips import Chip
from npu_tui.model.progress import UNWATCHED, Monitor


class ReadContext(Struct, frozen=True):
    monitor: Monitor = UNWATCHED
    chip: Chip | None = None
    """The user's `--soc`, which overrides what the files suggest."""
    use_cache: bool = True
    archive: str = ""
    """The stamp of the archive that the files were unpacked from."""
    chunk_bytes: int = 256 << 10
    """Small enough for a chunk's decoded events to stay in the processor's cache."""
    bytes_per_process: int = 40 << 20
    """A new interpreter can cost a third of a second to start, so each must get at least this much."""

    def with_monitor(self, monitor: Monitor) -> "ReadContext":
        return replace(self, monitor=monitor)
