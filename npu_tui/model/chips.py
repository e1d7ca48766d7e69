"""The chips: core counts, clocks, buffers and peaks, from CANN's platform files and msopprof's source."""

import re
from functools import lru_cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr
from npu_tui.model.pipes import Side

Family = Literal["910a", "310b", "310p", "a2", "a3", "a5"]
"""`910a` is the first generation, which has the 910A, 910ProB and a 910B with no number after it."""

KIB = 2**10
MIB = 2**20
GB = 2**30
"""The profilers' gigabyte."""


class Peaks(Struct, frozen=True):
    """Bandwidth in GB/s of 2^30 bytes: `gm` and `l2` for the whole chip, `edges` for one core."""

    gm: float
    l2: float
    edges: dict[str, float]
    other_gm: float | None = None
    """The peak of parts with the same name and another type of memory. No capture says which is fitted."""

    def __hash__(self) -> int:
        return hash((self.gm, self.l2))


def _peaks(gm_tbs: float, l2_tbs: float, per_core: tuple[float, ...], other_gm_tbs: float = 0) -> Peaks:
    edges = dict(zip(("GM>L1", "L0C>GM", "GM>UB", "UB>GM", "L1>L0A", "L1>L0B"), per_core, strict=True))
    gm, l2, other_gm = (tbs * 1e12 / GB for tbs in (gm_tbs, l2_tbs, other_gm_tbs))
    return Peaks(gm, l2, edges, other_gm or None)


_B1 = _peaks(1.8, 8, (264, 209.32, 220.06, 186.8, 437.5, 210.5), other_gm_tbs=1.34)
_B2 = _peaks(1.75, 7.78, (256.86, 203.66, 214.11, 181.75, 425.68, 204.81), other_gm_tbs=1.3)
_B4 = _peaks(0.8, 4, (222, 190.7, 195.27, 176.75, 368.2, 173.81), other_gm_tbs=1.25)
_950 = _peaks(1.6, 8.8, (162.77, 130.21, 163.13, 131.76, 377.76, 377.77))
_959 = _peaks(1.6, 8.8, (177.57, 142.05, 177.96, 143.74, 412.1, 412.11))


class Buffers(Struct, frozen=True):
    """The bytes of one core that a kernel may use. UB is without what the Ascend C API keeps as scratch."""

    ub: int
    l1: int
    l0a: int
    l0b: int
    l0c: int


class _Traits(Struct, frozen=True, kw_only=True):
    label: str
    fewest_cube_cores: int
    vector_per_cube: int = 1
    stamp_mhz: float | None = None
    buffers: Buffers | None = None
    peaks: Peaks | None = None


_L1_RESERVED = 128
"""On A2 and A3, the Matmul API's server writes the last bytes of L1."""
_A2 = _Traits(
    label="Atlas A2/A3",
    fewest_cube_cores=20,
    vector_per_cube=2,
    stamp_mhz=50.0,
    buffers=Buffers(184 * KIB, 512 * KIB - _L1_RESERVED, 64 * KIB, 64 * KIB, 128 * KIB),
    peaks=_B1,
)
_TRAITS: dict[Family, _Traits] = {
    "910a": _Traits(label="Ascend910 (first generation)", fewest_cube_cores=30),
    "310b": _Traits(label="Ascend310B", fewest_cube_cores=1),
    "310p": _Traits(
        label="Ascend310P",
        fewest_cube_cores=7,
        buffers=Buffers(248 * KIB, 1024 * KIB, 64 * KIB, 64 * KIB, 256 * KIB),
    ),
    "a2": _A2,
    "a3": replace(_A2, label="Atlas A3"),
    "a5": _Traits(
        label="Ascend950",
        fewest_cube_cores=4,
        vector_per_cube=2,
        stamp_mhz=1000.0,
        buffers=Buffers(248 * KIB, 512 * KIB, 64 * KIB, 64 * KIB, 256 * KIB),
        peaks=_950,
    ),
}


class Chip(Struct, frozen=True):
    """A chip as far as it is known. Often only the family is, and the rest is None."""

    family: Family
    name: str | None = None
    cube_cores: int | None = None
    clock_mhz: float | None = None
    peaks: Peaks | None = None
    peaks_listed: bool = False
    """False where `peaks` are borrowed from a sibling, and so are not certain."""
    l2_mib: int | None = None

    @property
    def label(self) -> str:
        return self.name or _TRAITS[self.family].label

    @property
    def stamp_mhz(self) -> float | None:
        """The rate of the system counter that time stamps read. It is not the core clock."""
        return _TRAITS[self.family].stamp_mhz

    @property
    def buffers(self) -> Buffers | None:
        return _TRAITS[self.family].buffers

    @property
    def gm_understated(self) -> bool:
        """msopprof gives a 950DT the memory of a 950PR, but its platform file has twice the rate or more."""
        return self.label.startswith("Ascend950DT")

    def cores(self, side: Side) -> int | None:
        return None if self.cube_cores is None else self.cube_cores * self._per_cube_core(side)

    def fewest_cores(self, side: Side) -> int:
        """The core count or, where that is unknown, the lowest in the family."""
        return self.cores(side) or _TRAITS[self.family].fewest_cube_cores * self._per_cube_core(side)

    def _per_cube_core(self, side: Side) -> int:
        return _TRAITS[self.family].vector_per_cube if side == "vector" else 1


FAMILIES: dict[str, Chip] = {family: Chip(family, peaks=traits.peaks) for family, traits in _TRAITS.items()}


def _950s(
    series: str, suffixes: str, cube_cores: int, clock_mhz: float, peaks: Peaks, l2_mib: int
) -> list[Chip]:
    """A 950DT's memory is faster than the peaks that msopprof lists for it."""
    names = (f"Ascend950{series}_{each}" for each in suffixes.split())
    return [Chip("a5", name, cube_cores, clock_mhz, peaks, series == "PR", l2_mib) for name in names]


CHIPS = (
    Chip("a2", "Ascend910B1", 24, 1850, _B1, peaks_listed=True, l2_mib=192),
    Chip("a2", "Ascend910B2", 24, 1800, _B2, peaks_listed=True, l2_mib=192),
    Chip("a2", "Ascend910B2C", 24, 1800, _B2, l2_mib=192),
    Chip("a2", "Ascend910B3", 20, 1800, _B2, peaks_listed=True, l2_mib=192),
    Chip("a2", "Ascend910B4", 20, 1650, _B4, peaks_listed=True, l2_mib=96),
    Chip("a2", "Ascend910B4-1", 20, 1650, _B4, peaks_listed=True, l2_mib=168),
    Chip("a3", "Ascend910_9362", 20, 1500, _B1, l2_mib=168),
    Chip("a3", "Ascend910_9363", 20, 1500, _B1, l2_mib=168),
    Chip("a3", "Ascend910_9372", 20, 1800, _B1, l2_mib=192),
    Chip("a3", "Ascend910_9381", 24, 1800, _B1, l2_mib=192),
    Chip("a3", "Ascend910_9382", 24, 1800, _B1, l2_mib=192),
    Chip("a3", "Ascend910_9391", 24, 1850, _B1, l2_mib=192),
    Chip("a3", "Ascend910_9392", 24, 1850, _B1, l2_mib=192),
    Chip("a5", "Ascend950PR_957b", 28, 1650, _950, peaks_listed=True, l2_mib=112),
    Chip("a5", "Ascend950PR_9589", 32, 1650, _950, peaks_listed=True, l2_mib=128),
    Chip("a5", "Ascend950PR_9599", 36, 1800, _959, peaks_listed=True, l2_mib=128),
    Chip("a5", "Ascend950DT_950x", 8, 1650, _950, l2_mib=32),
    *_950s("PR", "950z", 4, 1650, _950, l2_mib=16),
    *_950s("PR", "9579", 28, 1650, _950, l2_mib=128),
    *_950s("PR", "957c 957bx", 28, 1650, _950, l2_mib=112),
    *_950s("PR", "957d", 28, 1650, _950, l2_mib=96),
    *_950s("PR", "958b", 32, 1650, _950, l2_mib=112),
    *_950s("DT", "950y", 8, 1650, _950, l2_mib=32),
    *_950s("DT", "9571 9572 9575 9576", 28, 1650, _950, l2_mib=128),
    *_950s("DT", "9573 9574 9577 9578", 28, 1650, _950, l2_mib=112),
    *_950s("DT", "9581 9582 9585 9586 9581x 9582x", 32, 1650, _950, l2_mib=128),
    *_950s("DT", "9583 9584 9587 9588", 32, 1650, _950, l2_mib=112),
    *_950s("DT", "9591 9592 9595 9596 95A1 95A2", 36, 1800, _959, l2_mib=128),
    Chip("a5", "Ascend350_354f", 14, 1650, l2_mib=56),
    Chip("a5", "Ascend350_355e", 16, 1650, l2_mib=64),
)
"""Those with separate cube and vector cores. Of several with the same cores and clock, the usual is first."""

SHARED_CORE_CHIPS = (
    Chip("310p", "Ascend310P1", 10, 1060),
    Chip("310p", "Ascend310P2", None, 1060),
    Chip("310p", "Ascend310P3", 8, 1060),
    Chip("310p", "Ascend310P4", None, 1060),
    Chip("310p", "Ascend310P5", 8, 800),
    Chip("310p", "Ascend310P7", 8, 550),
    *(Chip("310b", f"Ascend310B{number}", 1, 1224) for number in (1, 2, 3)),
    Chip("310b", "Ascend310B4", 1, 500),
    Chip("910a", "Ascend910A", 32, 1000),
    Chip("910a", "Ascend910ProA", 32, 1100),
    Chip("910a", "Ascend910PremiumA", 32, 1220),
    Chip("910a", "Ascend910B", 30, 900),
    Chip("910a", "Ascend910ProB", 30, 1150),
)

_FAMILY_ALIASES = {"a2a3": "a2", "910b": "a2", "910c": "a3", "910_93": "a3", "910a5": "a5", "dav_3510": "a5"}
_FAMILY_PREFIXES = {
    "910b": "a2", "910_93": "a3", "950": "a5", "910_95": "a5", "350_": "a5", "310p": "310p", "310b": "310b",
}  # fmt: skip
CLOCK_TOLERANCE = 0.025
"""A clock that was worked out from rounded times is this near to the rated one."""


def _short(name: str) -> str:
    return re.sub(r"^(ascend|atlas)[\s_-]*", "", name.strip().lower()).split(" ")[0]


_BY_NAME = {_short(chip.label): chip for chip in CHIPS + SHARED_CORE_CHIPS}


def find_chip(name: str) -> Chip | None:
    """The chip for a family (`a2`) or a SoC name (`Ascend910B3`, `910b3`); None if it is unknown.

    A bare `Ascend910B` is the A2 family, as it is in a profiler's files.
    """
    short = _short(name)
    if short in _FAMILY_ALIASES:
        return FAMILIES[_FAMILY_ALIASES[short]]
    return _BY_NAME.get(short) or FAMILIES.get(short) or _unlisted(short)


def device_chip(name: str) -> Chip | None:
    """`find_chip` for the name that a device gives itself, where a bare `910B` is of the first generation."""
    return _BY_NAME.get(_short(name)) or find_chip(name)


def _unlisted(short: str) -> Chip | None:
    """Spelled as CANN spells its names, since the profilers compare them exactly."""
    family = next((family for prefix, family in _FAMILY_PREFIXES.items() if short.startswith(prefix)), None)
    if family is None or not re.fullmatch(r"[\w-]{1,24}", short):
        return None
    series, underscore, suffix = short.partition("_")
    # Before the 950 had its name, the same parts were called Ascend910_95xx.
    if series == "910" and (later := _BY_NAME.get(f"950pr_{suffix}") or _BY_NAME.get(f"950dt_{suffix}")):
        return replace(later, name="Ascend910_" + later.label.partition("_")[2])
    return replace(FAMILIES[family], name=f"Ascend{series.upper()}{underscore}{suffix}")


def parse_soc(name: str) -> Chip:
    """`find_chip` for a name that the user typed."""
    chip = find_chip(name)
    if chip is None:
        raise UsageError(
            tr("unknown SoC {name}: give a2, a3, a5, 310p or a name such as Ascend910B3", name=repr(name))
        )
    return chip


@lru_cache(maxsize=256)
def possible_chips(family: Family, cube_cores: int | None, clock_mhz: float | None) -> tuple[Chip, ...]:
    """The listed chips that agree with what a capture shows, the fastest first.

    A clock that none of them is rated at says nothing, since a chip may run below its rating.
    """
    chips = [
        chip
        for chip in CHIPS + SHARED_CORE_CHIPS
        if chip.family == family and chip.cube_cores and cube_cores in (None, chip.cube_cores)
    ]
    if clock_mhz:
        rated = [chip for chip in chips if abs((chip.clock_mhz or 0) / clock_mhz - 1) <= CLOCK_TOLERANCE]
        chips = rated or chips
    return tuple(sorted(chips, key=lambda chip: -(chip.cube_cores or 0) * (chip.clock_mhz or 0)))
