"""The memory view's figures as text, with the marks for what is not certain."""

from collections.abc import Iterable

from npu_tui.analysis.memory import EdgeUse
from npu_tui.model.units import UNKNOWN, byte_size, figure, percent

UNCERTAIN = "~"
ESTIMATED = "*"
SCOPES = "Bytes: all cores. GB/s (2^30 B/s): per core, but the whole chip at GM."

_PLACES = {"CORE": "core", "CUBE": "Cube", "VECTOR": "Vector", "SCALAR": "Scalar"}


def edge_name(use: EdgeUse) -> str:
    if ">" not in use.edge:
        return f"{use.edge} in all"
    return " → ".join(_PLACES.get(place, place) for place in use.edge.split(">"))


def moved(use: EdgeUse) -> str:
    return byte_size(use.bytes) + (ESTIMATED if use.estimated else "")


def rate(gbps: float | None, unit: str = " GB/s") -> str:
    if gbps is None:
        return UNKNOWN
    digits = "<0.1" if 0 < gbps < 0.1 else figure(gbps, 2 if gbps < 1 else 3)
    return digits + unit


def of_peak(share_pct: float | None, certain: bool) -> str:
    return (
        percent(share_pct)
        if share_pct is None or certain or share_pct < 1
        else UNCERTAIN + percent(share_pct)
    )


def marks(uses: Iterable[EdgeUse]) -> list[str]:
    """The legend, for those marks that appear."""
    shown = [use for use in uses if use.bytes]
    legend = {
        f"{UNCERTAIN} peak not certain": any(
            use.peak_pct is not None and not use.peak_certain for use in shown
        ),
        f"{ESTIMATED} estimated": any(use.estimated for use in shown),
    }
    return [entry for entry, appears in legend.items() if appears]


def magnitude(value: float) -> tuple[float, str]:
    """A count as a multiple of a power of 1000, and that power's prefix."""
    power = next((power for power in range(5, 0, -1) if value >= 0.9995 * 1000**power), 0)
    return value / 1000**power, " kMGTP"[power].strip()


def ops_rate(ops: float) -> str:
    multiple, prefix = magnitude(ops)
    return f"{figure(multiple)} {prefix}OPS"
