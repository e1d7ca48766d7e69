"""A capture that discovery has found and nothing has read yet."""

from msgspec import Struct


class Found(Struct, frozen=True):
    path: str
    """Its root folder, or its only file. Absolute; opening it gives this capture."""
    format: str
    files: tuple[str, ...]
    """Its data files, absolute. A copy of just these, in the same layout under the same root name, opens
    alike. Raw `dump/` folders are not among them."""
    modified: float
    """The newest of their times."""
    size: int
