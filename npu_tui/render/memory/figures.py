"""The memory view's figures as text, with the marks for what is not certain."""

from collections.abc import Iterable

from npu_tui.analysis.memory import EdgeUse
from npu_tui.model.language import tr
from npu_tui.model.units import UNKNOWN, byte_size, figure, percent

UNCERTAIN = "~"
ESTIMATED = "*"

_PLACES = {"CORE": "core", "CUBE": "Cube", "VECTOR": "Vector", "SCALAR": "Scalar"}


def edge_name(use: EdgeUse) -> str:
    if ">" not in use.edge:
        return tr("{memory} in all", memory=use.edge)
    return " → ".join(_PLACES.get(place, place) for place in use.edge.split(">"))


def moved(use: EdgeUse) -> str:
    return byte_size(use.bytes) + (ESTIMATED if use.estimated else "")


def rate(gbps: float | None, unit: str = " GB/s") -> str:
    if gbps is None:
        return UNKNOWN
    if 0 < gbps < 0.1:
        return "<0.1" + unit
    return figure(gbps, 2 if gbps < 1 else 3) + unit


def of_peak(share_pct: float | None, *, certain: bool) -> str:
    is_marked = share_pct is not None and share_pct >= 1 and not certain
    return UNCERTAIN + percent(share_pct) if is_marked else percent(share_pct)


def moved_range(use: EdgeUse) -> str:
    """From the least to the most that the counters allow, where those differ."""
    least, most = byte_size(use.bytes), byte_size(use.most_bytes or use.bytes)
    if least == most:
        return moved(use)
    return f"{least.removesuffix(most[most.index(' ') :])}-{most}{ESTIMATED}"


def peak_range(use: EdgeUse) -> str:
    least = of_peak(use.peak_pct, certain=use.peak_certain)
    if use.most_peak_pct is None or percent(use.most_peak_pct) == percent(use.peak_pct):
        return least
    return f"{least.removesuffix('%')}-{percent(use.most_peak_pct)}"


def peak_from(use: EdgeUse) -> str:
    """`peak_range` where there is room for only its start."""
    least = of_peak(use.peak_pct, certain=use.peak_certain)
    return least if peak_range(use) == least else f"{least}+"


def marks(uses: Iterable[EdgeUse]) -> list[str]:
    """The legend, for those marks that appear."""
    shown, legend = [use for use in uses if use.bytes], []
    if any(use.peak_pct is not None and not use.peak_certain for use in shown):
        legend.append(f"{UNCERTAIN} {tr('peak not certain')}")
    if any(use.estimated for use in shown):
        legend.append(f"{ESTIMATED} {tr('estimated')}")
    return legend


def magnitude(value: float) -> tuple[float, str]:
    """A count as a multiple of a power of 1000, and that power's prefix."""
    power = next((power for power in range(5, 0, -1) if value >= 0.9995 * 1000**power), 0)
    return value / 1000**power, " kMGTP"[power].strip()


def ops_rate(ops: float) -> str:
    multiple, prefix = magnitude(ops)
    return f"{figure(multiple)} {prefix}OPS"
