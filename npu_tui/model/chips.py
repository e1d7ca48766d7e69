"""The chips: core counts, clocks and peaks, as CANN's platform files and msopprof's source give them."""

import re
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.model.errors import UsageError
from npu_tui.model.pipes import Side

Family = Literal["310p", "a2", "a3", "a5"]


class Peaks(Struct, frozen=True):
    """Bandwidth in GB/s of 2^30 bytes: `gm` and `l2` for the whole chip, `edges` for one core."""

    gm: float
    l2: float
    edges: dict[str, float]


def _peaks(gm_tbs: float, l2_tbs: float, *per_core: float) -> Peaks:
    edges = ("GM>L1", "L0C>GM", "GM>UB", "UB>GM", "L1>L0A", "L1>L0B")
    whole_chip = 1e12 / 2**30
    return Peaks(gm_tbs * whole_chip, l2_tbs * whole_chip, dict(zip(edges, per_core, strict=True)))


_B1 = _peaks(1.8, 8, 264, 209.32, 220.06, 186.8, 437.5, 210.5)
_B2 = _peaks(1.75, 7.78, 256.86, 203.66, 214.11, 181.75, 425.68, 204.81)
_B4 = _peaks(0.8, 4, 222, 190.7, 195.27, 176.75, 368.2, 173.81)
_950 = _peaks(1.6, 8.8, 162.77, 130.21, 163.13, 131.76, 377.76, 377.77)
_959 = _peaks(1.6, 8.8, 177.57, 142.05, 177.96, 143.74, 412.1, 412.11)


class Chip(Struct, frozen=True):
    """A chip as far as it is known. Often only the family is, and the rest is None."""

    family: Family
    name: str | None = None
    cube_cores: int | None = None
    clock_mhz: float | None = None
    peaks: Peaks | None = None
    peaks_listed: bool = False
    """False where `peaks` are borrowed from a sibling, and so are not certain."""

    @property
    def label(self) -> str:
        return self.name or _FAMILY_LABELS[self.family]

    @property
    def stamp_mhz(self) -> float | None:
        """The rate of the system counter that time stamps read. It is not the core clock."""
        return {"a2": 50.0, "a3": 50.0, "a5": 1000.0}.get(self.family)

    def cores(self, side: Side) -> int | None:
        return None if self.cube_cores is None else self.cube_cores * self._per_cube_core(side)

    def fewest_cores(self, side: Side) -> int:
        """The core count or, where that is unknown, the lowest in the family."""
        return self.cores(side) or _FEWEST_CUBE_CORES[self.family] * self._per_cube_core(side)

    def _per_cube_core(self, side: Side) -> int:
        return 2 if side == "vector" and self.family != "310p" else 1


_FAMILY_LABELS = {"310p": "Ascend310P", "a2": "Atlas A2/A3", "a3": "Atlas A3", "a5": "Ascend950"}
_FEWEST_CUBE_CORES = {"310p": 7, "a2": 20, "a3": 20, "a5": 8}

FAMILIES: dict[str, Chip] = {
    "310p": Chip("310p"),
    "a2": Chip("a2", peaks=_B1),
    "a3": Chip("a3", peaks=_B1),
    "a5": Chip("a5", peaks=_950),
}

CHIPS = (
    Chip("a2", "Ascend910B1", 24, 1850, _B1, True),
    Chip("a2", "Ascend910B2", 24, 1800, _B2, True),
    Chip("a2", "Ascend910B2C", 24, 1800, _B2),
    Chip("a2", "Ascend910B3", 20, 1800, _B2, True),
    Chip("a2", "Ascend910B4", 20, 1650, _B4, True),
    Chip("a3", "Ascend910_9362", 20, 1500, _B1),
    Chip("a3", "Ascend910_9372", 20, 1800, _B1),
    Chip("a3", "Ascend910_9381", 24, 1800, _B1),
    Chip("a3", "Ascend910_9382", 24, 1800, _B1),
    Chip("a3", "Ascend910_9391", 24, 1850, _B1),
    Chip("a3", "Ascend910_9392", 24, 1850, _B1),
    Chip("a5", "Ascend950PR_957b", 28, 1650, _950, True),
    Chip("a5", "Ascend950PR_9589", 32, 1650, _950, True),
    Chip("a5", "Ascend950PR_9599", 36, 1800, _959, True),
    Chip("a5", "Ascend950DT_950x", 8, 1650, _950),
    *(Chip("310p", f"Ascend310P{number}", None, 1060) for number in (1, 2, 3, 4)),
    Chip("310p", "Ascend310P5", None, 800),
    Chip("310p", "Ascend310P7", None, 550),
)

_FAMILY_ALIASES = {"a2a3": "a2", "910b": "a2", "910c": "a3", "910_93": "a3", "910a5": "a5", "dav_3510": "a5"}
_FAMILY_PREFIXES = {"910b": "a2", "910_93": "a3", "950": "a5", "310p": "310p"}


def _short(name: str) -> str:
    return re.sub(r"^(ascend|atlas)[\s_-]*", "", name.strip().lower()).split(" ")[0]


def find_chip(name: str) -> Chip | None:
    """The chip for a family (`a2`) or a SoC name (`Ascend910B3`, `910b3`); None if it is unknown."""
    short = _short(name)
    if (family := _FAMILY_ALIASES.get(short, short)) in FAMILIES:
        return FAMILIES[family]
    for chip in CHIPS:
        if _short(chip.label) == short:
            return chip
    for prefix, family in _FAMILY_PREFIXES.items():
        if short.startswith(prefix) and re.fullmatch(r"[\w-]{1,24}", short):
            return replace(FAMILIES[family], name="Ascend" + short.upper())
    return None


def parse_soc(name: str) -> Chip:
    """`find_chip` for a name that the user typed."""
    chip = find_chip(name)
    if chip is None:
        raise UsageError(f"unknown SoC {name!r}: give a2, a3, a5, 310p or a name such as Ascend910B3")
    return chip
