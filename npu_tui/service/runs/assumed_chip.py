"""A chip that was stated for a run, which fills in for what its files leave open and never overrules them."""

from collections.abc import Callable

from npu_tui.analysis.compare.conditions import chip_status
from npu_tui.model.capture import Capture
from npu_tui.model.chips import parse_soc


def open_assuming(soc: str | None, read: Callable[[str | None], tuple[Capture, ...]]) -> tuple[Capture, ...]:
    """`read` takes a SoC that overrules the files, which would hide that two runs are of different chips."""
    assumed = parse_soc(soc) if soc else None
    captures = read(None)
    chips = {kernel.chip.label: kernel.chip for each in captures for kernel in each.kernels if kernel.chip}
    if assumed is None or any(
        chip.name or chip_status(chip, assumed) == "differs" for chip in chips.values()
    ):
        return captures
    return read(soc)
