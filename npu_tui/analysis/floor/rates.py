"""The rates that a floor is worked out from, and the chip whose they are."""

from functools import lru_cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.model.capture import Kernel
from npu_tui.model.chips import CLOCK_TOLERANCE, GB, MIB, Chip, possible_chips
from npu_tui.model.tensors import DataType

ChipBasis = Literal["named", "inferred", "fastest"]
"""`inferred` from the cores and the clock; or, where those leave a choice, the `fastest` that it may be."""

_CUBE_OPERATIONS = 8192
"""Of one core in one cycle, in 16 bits."""
_CUBE_SPEED = {4: 4.0, 8: 2.0, 16: 1.0}
"""By the type's bits, against 16."""
_WIDE_CUBE_SPEED = {"hf32": 0.5}
_FP32_CUBE_SPEED = 0.25
_GBPS_IN_BYTES_PER_US = GB / 1e6
_950DT_GM_BYTES_PER_US = 4e6
"""The 4 TB/s that Huawei announced. A floor must not rest on the lower rate that msopprof lists."""


class Rates(Struct, frozen=True, kw_only=True):
    chip: str
    basis: ChipBasis
    cube_cores: int
    vector_cores: int
    clock_mhz: float
    gm_bytes_per_us: float | None = None
    other_gm_bytes_per_us: float | None = None
    """That of parts with the same name and another type of memory."""
    l2_bytes_per_us: float | None = None
    l2_bytes: int = 0
    borrowed: bool = False
    """The memory's rates are a sibling's."""

    def operations_per_us(self, dtype: DataType) -> float:
        """The cube's peak."""
        speed = _CUBE_SPEED.get(dtype.bits) or _WIDE_CUBE_SPEED.get(dtype.short, _FP32_CUBE_SPEED)
        return _CUBE_OPERATIONS * speed * self.cube_cores * self.clock_mhz


def rates_of(kernel: Kernel) -> Rates | None:
    """None where not even the family is known."""
    if kernel.chip is None:
        return None
    return _rates(kernel.chip, kernel.rated_mhz or kernel.clock_mhz)


@lru_cache(maxsize=64)
def _rates(stated: Chip, seen_mhz: float | None) -> Rates:
    chip, basis = resolve_chip(stated, seen_mhz)
    listed_mhz = chip.clock_mhz or 0
    rates = Rates(
        chip=chip.label,
        basis=basis,
        cube_cores=stated.cube_cores or chip.fewest_cores("cube"),
        vector_cores=stated.cores("vector") or chip.fewest_cores("vector"),
        # Some parts run above the clock of their platform file.
        clock_mhz=seen_mhz if seen_mhz and seen_mhz > (1 + CLOCK_TOLERANCE) * listed_mhz else listed_mhz,
    )
    if (peaks := chip.peaks) is None:
        return rates
    gm, other_gm = peaks.gm * _GBPS_IN_BYTES_PER_US, (peaks.other_gm or 0) * _GBPS_IN_BYTES_PER_US
    if chip.gm_understated or stated.gm_understated:
        gm = _950DT_GM_BYTES_PER_US
    elif chip.family == "a5" and not stated.name:
        # Cores and clock do not tell a 950PR from a 950DT.
        other_gm = _950DT_GM_BYTES_PER_US
    return replace(
        rates,
        gm_bytes_per_us=gm,
        other_gm_bytes_per_us=other_gm or None,
        l2_bytes_per_us=peaks.l2 * _GBPS_IN_BYTES_PER_US,
        l2_bytes=(chip.l2_mib or 0) * MIB,
        borrowed=not chip.peaks_listed,
    )


def resolve_chip(chip: Chip, clock_mhz: float | None = None) -> tuple[Chip, ChipBasis]:
    """A listed chip with a core count and a clock, for one of which less may be known.

    It has the largest L2 of the chips that it may be, so that its floor holds for all of them.
    """
    if chip.name and chip.cube_cores and chip.clock_mhz:
        return chip, "named"
    possible = possible_chips(chip.family, chip.cube_cores, chip.clock_mhz or clock_mhz)
    alike = len({(each.cube_cores, each.clock_mhz) for each in possible}) == 1
    possible = possible or possible_chips(chip.family, None, None)
    l2_mib = max(each.l2_mib or 0 for each in possible)
    return replace(possible[0], l2_mib=l2_mib or None), "inferred" if alike else "fastest"
