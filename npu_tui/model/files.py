"""A file of a capture, on disk or inside a container."""

from pathlib import Path

from msgspec import Struct


class DataFile(Struct, frozen=True):
    """`size` bytes at `offset` of the file `disk`."""

    path: str
    """What the user is shown. For a member of a container it is never opened."""
    disk: str
    offset: int
    size: int

    @classmethod
    def on_disk(cls, path: str | Path) -> "DataFile":
        return cls(str(path), str(path), 0, Path(path).stat().st_size)

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def part(self, name: str, offset: int, size: int) -> "DataFile":
        return DataFile(f"{self.path}/{name}", self.disk, self.offset + offset, size)
