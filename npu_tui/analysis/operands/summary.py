"""A kernel's decoded instructions, added up."""

from collections import Counter

from msgspec import Struct

from npu_tui.analysis.operands.round_trips import RoundTrips
from npu_tui.analysis.operands.sites import CallSite
from npu_tui.model.pipes import Side

_LEAST_DECODED = 0.9
"""With more of a pipe's copies unread, nothing is said of their size."""


class CopyTotal(Struct, frozen=True):
    """The calls of one opcode and size, over all cores."""

    opcode: str
    calls: int
    bytes: int
    """Of one call."""
    bursts: int | None
    pitch_bytes: int | None
    estimated: bool


class InstructionStats(Struct, frozen=True):
    sites: tuple[CallSite, ...] = ()
    """Of the copies."""
    round_trips: tuple[RoundTrips, ...] = ()

    @property
    def copies(self) -> list[CopyTotal]:
        """Those that move the most bytes first."""
        alike: dict[tuple[str, int, int | None], list[CallSite]] = {}
        for site in self.sites:
            if copy := site.call.copy:
                alike.setdefault((site.opcode, copy.bytes, copy.bursts), []).append(site)
        totals = []
        for (opcode, size, bursts), sites in alike.items():
            pitches = {site.call.copy.pitch_bytes for site in sites if site.call.copy}
            pitch_bytes = pitches.pop() if len(pitches) == 1 else None
            calls, estimated = sum(site.calls for site in sites), any(site.estimated for site in sites)
            totals.append(CopyTotal(opcode, calls, size, bursts, pitch_bytes, estimated))
        return sorted(totals, key=lambda total: -total.calls * total.bytes)

    def _on(self, pipe: str, side: Side | None) -> list[CallSite]:
        return [site for site in self.sites if site.pipe == pipe and (not side or site.side in (side, None))]

    def _calls_by_size(self, pipe: str, side: Side | None) -> Counter[int]:
        sites, calls = self._on(pipe, side), Counter[int]()
        for site in sites:
            if site.call.copy:
                calls[site.call.copy.bytes] += site.calls
        if calls.total() < _LEAST_DECODED * sum(site.calls for site in sites):
            return Counter()
        return calls

    def mean_bytes(self, pipe: str, side: Side | None = None) -> float | None:
        if not (calls := self._calls_by_size(pipe, side)):
            return None
        return sum(size * count for size, count in calls.items()) / calls.total()

    def bulk_bytes(self, pipe: str, side: Side | None = None) -> int | None:
        """The largest size such that copies of at least that size move half of the pipe's bytes."""
        calls = self._calls_by_size(pipe, side)
        left = sum(size * count for size, count in calls.items()) / 2
        for size in sorted(calls, reverse=True):
            left -= size * calls[size]
            if left <= 0:
                return size
        return None

    def reloaded_pct(self, side: Side | None) -> float | None:
        """The share of the loaded bytes that the same core had loaded before, with the same copy."""
        loaded = again = 0
        for site in self._on("MTE2", side):
            if site.call.copy is None or site.repeated is None:
                return None
            loaded += site.call.copy.bytes * site.calls
            again += site.call.copy.bytes * site.repeated
        return 100 * again / loaded if loaded else None
