"""Splits communication into waiting for a peer and transfer."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

import numpy as np
from msgspec import Struct

from npu_tui.analysis.run import RunSplit
from npu_tui.model.application import UNKNOWN, Collective
from npu_tui.model.capture import Capture
from npu_tui.model.operators import exchanges_tokens, holds_exchange
from npu_tui.model.trace import PS_PER_US

CallKey = tuple[int | None, str, int]
"""The step, the name and the sequence, which the members of a group share."""


class CollectiveCall(Struct, frozen=True):
    call: Collective
    exposed_us: float
    """Its part of the run's communication with no compute beside it."""
    wait_us: float | None
    """None where nothing tells waiting from transfer."""
    likely_wait_us: float
    """`wait_us` or, for a send, receive, dispatch or combine, what it lasts beyond the shortest like it."""

    @property
    def transfer_us(self) -> float | None:
        return None if self.wait_us is None else self.call.duration_us - self.wait_us

    @property
    def gb_per_s(self) -> float | None:
        return _gb_per_s(self.call.bytes, self.call.transfer_us)

    def exposed(self, part_us: float | None) -> float:
        """Compute is taken to cover its waiting and its transfer alike."""
        return self.exposed_us * part_us / self.call.duration_us if part_us else 0.0


class CommunicationSplit(Struct, frozen=True):
    calls: tuple[CollectiveCall, ...]
    """The longest first."""

    @property
    def total_us(self) -> float:
        return sum(each.call.duration_us for each in self.calls)

    @property
    def wait_us(self) -> float | None:
        known = [each.wait_us for each in self.calls if each.wait_us is not None]
        return sum(known) if known else None

    @property
    def transfer_us(self) -> float | None:
        known = [each.transfer_us for each in self.calls if each.transfer_us is not None]
        return sum(known) if known else None

    @property
    def bytes(self) -> int | None:
        """Of the calls whose size the files give."""
        return sum(each.call.bytes or 0 for each in self.calls) or None

    @property
    def gb_per_s(self) -> float | None:
        sized = [each.call for each in self.calls if each.gb_per_s]
        return _gb_per_s(sum(call.bytes or 0 for call in sized), sum(call.transfer_us or 0 for call in sized))

    @property
    def unknown_us(self) -> float:
        return sum(each.call.duration_us for each in self.calls if each.wait_us is None)

    @property
    def inferred_wait_us(self) -> float:
        """A part of `unknown_us`."""
        return sum(each.likely_wait_us for each in self.calls if each.wait_us is None)

    @property
    def exposed_wait_us(self) -> float:
        return sum(each.exposed(each.wait_us) for each in self.calls)

    @property
    def exposed_likely_wait_us(self) -> float:
        return sum(each.exposed(each.likely_wait_us) for each in self.calls)

    @property
    def exposed_pipeline_wait_us(self) -> float:
        return sum(each.exposed(each.likely_wait_us) for each in self.calls if each.call.is_point_to_point)

    @property
    def exposed_inferred_transfer_us(self) -> float:
        """Known only as the call's length on the rank that arrived last of those that are open."""
        inferred = (
            each for each in self.calls if each.call.wait_us is None and each.call.transfer_us is None
        )
        return sum(each.exposed(each.transfer_us) for each in inferred)

    @property
    def exposed_transfer_us(self) -> float:
        return sum(each.exposed(each.transfer_us) for each in self.calls)


def _gb_per_s(size: int | None, transfer_us: float | None) -> float | None:
    return size / transfer_us / 1000 if size and transfer_us else None


def calls_of(capture: Capture) -> Sequence[Collective]:
    return capture.application.collectives if capture.application else ()


def call_key(call: Collective) -> CallKey:
    return call.step, call.name, call.sequence


def split_communication(
    capture: Capture, split: RunSplit, shortest_us: Mapping[CallKey, float] | None = None
) -> CommunicationSplit | None:
    """`shortest_us` is each call's time on the rank that arrived last, where several ranks have the call."""
    calls = [call for call in calls_of(capture) if call.duration_us > 0]
    if not calls:
        return None
    quickest: dict[Hashable, float] = defaultdict(lambda: np.inf)
    likes = [_like(capture, call) for call in calls]
    for call, like in zip(calls, likes, strict=True):
        quickest[like] = min(quickest[like], call.duration_us)
    measured = []
    for call, like, exposed_us in zip(calls, likes, _exposed_us(capture, calls, split), strict=True):
        wait_us = _wait_us(call, (shortest_us or {}).get(call_key(call)))
        guess_us = 0.0 if like is None else call.duration_us - quickest[like]
        if holds_exchange(call.kind):
            guess_us = call.duration_us  # Only its waiting is listed as a collective.
        measured.append(CollectiveCall(call, exposed_us, wait_us, guess_us if wait_us is None else wait_us))
    return CommunicationSplit(tuple(sorted(measured, key=lambda each: -each.call.duration_us)))


def _like(capture: Capture, call: Collective) -> Hashable:
    """What it shares with the calls that move as many bytes. None where that is not known."""
    launches = capture.application and capture.application.launches
    if exchanges_tokens(call.kind) and launches and call.launch is not None:
        kernel = int(launches.kernel[call.launch])
        # Without shapes, only the exchanges of one step are known to be of one size.
        has_shapes = kernel != UNKNOWN and bool(capture.kernels[kernel].tensors)
        return kernel if has_shapes else (call.kind, call.step)
    # A receive blocks until its peer sends, and a pipeline's messages are all of about one size.
    return (call.kind, call.group) if call.is_point_to_point else None


def _wait_us(call: Collective, shortest_us: float | None) -> float | None:
    """The members end together, so each waits at least as long as it outlasts the shortest."""
    recorded = call.wait_us
    if recorded is None and call.transfer_us is not None:
        recorded = call.duration_us - call.transfer_us
    outlasts = None if shortest_us is None else call.duration_us - shortest_us
    known = [each for each in (recorded, outlasts) if each is not None]
    return min(max(*known, 0.0), call.duration_us) if known else None


def _exposed_us(capture: Capture, calls: Sequence[Collective], split: RunSplit) -> list[float]:
    """Scaled to add up to the run's exposed communication, since calls may run side by side."""
    bare_us = np.array([call.duration_us for call in calls])
    if len(capture.devices) == 1 and all(call.start is not None for call in calls):
        compute = capture.devices[0].compute
        start = np.array([call.start for call in calls], np.int64)
        end = start + np.rint(bare_us * PS_PER_US).astype(np.int64)
        bare_us = (end - start - (compute.covered_until(end) - compute.covered_until(start))) / PS_PER_US
    scale = min(split.communication_us / bare_us.sum(), 1) if bare_us.sum() > 0 else 0
    return [float(each) for each in bare_us * scale]
