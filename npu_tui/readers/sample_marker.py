"""The SYNTHETIC file beside a sample. Its `kernel:`, `soc:` and `tensors:` lines add what it lacks."""

import re

from npu_tui.model.capture import Capture
from npu_tui.model.chips import find_chip
from npu_tui.model.errors import InputError, UsageError
from npu_tui.model.files import DataFile
from npu_tui.model.tensors import parse_tensors
from npu_tui.model.text import printable
from npu_tui.readers.streams import read_head

_LONGEST_BYTES = 8192


def describe_sample(capture: Capture, marker: DataFile) -> None:
    """What the capture's own files say comes first. Only a lone kernel can be meant."""
    if len(capture.kernels) != 1:
        return
    (kernel,) = capture.kernels
    text = read_head(marker, _LONGEST_BYTES).decode(errors="replace")
    lines = dict(re.findall(r"^(kernel|soc|tensors): *(\S+)", text, re.MULTILINE))
    if "kernel" in lines and not kernel.named:
        kernel.name, kernel.named = printable(lines["kernel"]), True
    if "soc" in lines and kernel.chip is None:
        kernel.chip = find_chip(lines["soc"])
    if "tensors" in lines and not kernel.tensors:
        try:
            kernel.tensors = parse_tensors(lines["tensors"])
        except UsageError as error:
            raise InputError(marker.path, str(error)) from None
