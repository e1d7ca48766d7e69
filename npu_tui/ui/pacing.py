"""A budget of bytes, so that a held key does not queue up seconds of frames on a slow link.

SSH takes all that it is given, so the link's speed cannot be sensed from here. The budget suits 1 Mbit/s.
"""

import time

_BYTES_PER_S = 110_000
_BURST_BYTES = 30_000


class ByteBudget:
    def __init__(self) -> None:
        self._drained_at = 0.0

    def spend(self, size: int) -> None:
        self._drained_at = max(self._drained_at, time.monotonic()) + size / _BYTES_PER_S

    def wait_s(self) -> float:
        """How long the next frame should be held back."""
        return max(0.0, self._drained_at - time.monotonic() - _BURST_BYTES / _BYTES_PER_S)
