"""The structure of JSON that may be cut off or damaged: its brackets outside strings, and their depth."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_QUOTE = ord('"')
_STEP = np.zeros(256, np.int8)
_STEP[list(b"{[")], _STEP[list(b"}]")] = 1, -1
_MATTERS = (_STEP != 0) | (np.arange(256) == _QUOTE)


class Brackets(NamedTuple):
    offset: NDArray[np.int32]
    char: NDArray[np.uint8]
    depth: NDArray[np.int32]
    """After the bracket. One that closes nothing leaves it at 0."""

    def depth_at(self, offset: int) -> int | None:
        """None if there is no bracket there, or only one inside a string."""
        index = int(np.searchsorted(self.offset, np.int32(offset)))
        return int(self.depth[index]) if index < len(self.offset) and self.offset[index] == offset else None


def brackets(data: bytes) -> Brackets:
    """`data` begins outside a string."""
    # With the escapes blanked, every quote opens or closes a string.
    text = np.frombuffer(data.replace(b"\\\\", b"  ").replace(b'\\"', b"  "), np.uint8)
    offset = np.flatnonzero(_MATTERS[text]).astype(np.int32)
    char = text[offset]
    is_quote = char == _QUOTE
    outside = ~(np.logical_xor.accumulate(is_quote) | is_quote)
    offset, char = offset[outside], char[outside]
    depth = np.cumsum(_STEP[char], dtype=np.int32)
    depth -= np.minimum.accumulate(np.minimum(depth, 0))
    return Brackets(offset, char, depth)
