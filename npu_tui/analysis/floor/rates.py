"""The rates that a floor is worked out from, and the chip whose they are."""

from typing import Literal

from msgspec import Struct

from npu_tui.model.capture import Kernel
from npu_tui.model.chips import GB, MIB, Chip, possible_chips
from npu_tui.model.tensors import DataType

ChipBasis = Literal["named", "inferred", "fastest"]
"""`inferred` from the cores and the clock; or, where those leave a choice, the `fastest` that it may be."""

_CUBE_OPERATIONS = 8192
"""Of one core in one cycle, in 16 bits."""
_CUBE_SPEED = {4: 4.0, 8: 2.0, 16: 1.0}
"""By the type's bits, against 16."""
_WIDE_CUBE_SPEED = {"hf32": 0.5}
_FP32_CUBE_SPEED = 0.25
_950DT_GM_BYTES_PER_US = 4e6
"""The 4 TB/s that Huawei announced. A floor must not rest on the lower rate that msopprof lists."""


class Rates(Struct, frozen=True, kw_only=True):
    chip: str
    basis: ChipBasis
    cube_cores: int
    clock_mhz: float
    gm_bytes_per_us: float | None = None
    other_gm_bytes_per_us: float | None = None
    """That of parts with the same name and another type of memory."""
    l2_bytes_per_us: float | None = None
    l2_bytes: int = 0
    borrowed: bool = False
    """The memory's rates or the size of L2 are a sibling's."""

    def operations_per_us(self, dtype: DataType) -> float:
        """The cube's peak."""
        speed = _CUBE_SPEED.get(dtype.bits) or _WIDE_CUBE_SPEED.get(dtype.short, _FP32_CUBE_SPEED)
        return _CUBE_OPERATIONS * speed * self.cube_cores * self.clock_mhz


def rates_of(kernel: Kernel) -> Rates | None:
    """None where not even the family is known."""
    if kernel.chip is None:
        return None
    clock_mhz = kernel.rated_mhz or kernel.clock_mhz
    chip, basis = resolve_chip(kernel.chip, clock_mhz)
    peaks = chip.peaks
    per_us = GB / 1e6
    gm = peaks.gm * per_us if peaks else None
    largest_l2_mib = max(each.l2_mib or 0 for each in possible_chips(chip.family, None, None))
    return Rates(
        chip=chip.label,
        basis=basis,
        cube_cores=kernel.chip.cube_cores or chip.fewest_cores("cube"),
        # Some parts run above the clock of their platform file.
        clock_mhz=max(chip.clock_mhz or 0, kernel.rated_mhz or 0),
        gm_bytes_per_us=_950DT_GM_BYTES_PER_US if chip.gm_understated or kernel.chip.gm_understated else gm,
        other_gm_bytes_per_us=peaks.other_gm * per_us if peaks and peaks.other_gm else None,
        l2_bytes_per_us=peaks.l2 * per_us if peaks else None,
        l2_bytes=(chip.l2_mib or largest_l2_mib) * MIB,
        borrowed=peaks is not None and not (chip.peaks_listed and chip.l2_mib),
    )


def resolve_chip(chip: Chip, clock_mhz: float | None = None) -> tuple[Chip, ChipBasis]:
    """A listed chip with a core count and a clock, for one of which less may be known."""
    if chip.name and chip.cube_cores and chip.clock_mhz:
        return chip, "named"
    possible = possible_chips(chip.family, chip.cube_cores, chip.clock_mhz or clock_mhz)
    if not possible:
        return possible_chips(chip.family, None, None)[0], "fastest"
    alike = len({(each.cube_cores, each.clock_mhz) for each in possible}) == 1
    return possible[0], "inferred" if alike else "fastest"
