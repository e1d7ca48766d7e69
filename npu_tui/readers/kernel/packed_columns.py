"""A launch has a hundred short columns. As separate arrays they take twice the memory of their values."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

import numpy as np
from msgspec.structs import replace

from npu_tui.model.counters import SideCounters, Values


@lru_cache(256)
def _places(names: tuple[str, ...]) -> dict[str, int]:
    return {name: place for place, name in enumerate(names)}


class PackedColumns(Mapping[str, Values]):
    """The columns as one array. Launches with the same names share the index."""

    __slots__ = ("_places", "_values")

    def __init__(self, columns: Mapping[str, Values]) -> None:
        self._places, self._values = _places(tuple(columns)), np.array(list(columns.values()))

    def __getitem__(self, name: str) -> Values:
        return self._values[self._places[name]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


def packed(side: SideCounters) -> SideCounters:
    """It no longer keeps alive the table that its columns were cut from."""
    return replace(
        side,
        cycles=side.cycles.copy(),
        share=PackedColumns(side.share),
        traffic=PackedColumns(side.traffic),
        metrics=PackedColumns(side.metrics),
    )
