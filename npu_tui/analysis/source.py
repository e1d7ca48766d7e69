"""Time by source line and by instruction, with the frames of vendor headers folded into the user's line."""

import re

_VENDOR_PATH = re.compile(
    r"(^|/)(ascend-toolkit|tikcpp|tikcfw|ccec_compiler|bisheng_compiler|cann-\d[^/]*|(aarch64|x86_64|arm64)-linux)/"
    r"|/Ascend/(cann|latest|nnae|nnrt|toolkit)/|^/usr/(include|lib)/"
)


def is_vendor(frame: str) -> bool:
    """Whether a `file:line` lies in an installed toolkit."""
    return _VENDOR_PATH.search(frame) is not None


def user_frame(code: str) -> str:
    """The innermost frame of a stack that is not in a vendor header; the outermost if they all are."""
    frames = [frame for line in code.splitlines() if (frame := line.strip())]
    return next((frame for frame in frames if not is_vendor(frame)), frames[-1] if frames else "")
