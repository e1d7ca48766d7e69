"""What numpy's own functions do slowly. They also import its masked arrays, which nothing here needs."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

_FEW = 32
"""Most kernels have fewer launches. Python orders so few in less time than a call of numpy takes."""


def unique(values: NDArray[Any]) -> NDArray[Any]:
    """Asked for counts too, numpy sorts. On ids and steps that is ten times as fast as its hashing."""
    return np.unique(values, return_counts=True)[0]


def median(values: NDArray[Any]) -> float:
    """Of at least one value, none of which is NaN."""
    return _middle(_ordered(values))


def known_median(values: NDArray[Any]) -> float | None:
    """Of the finite values; None if there are none."""
    if len(values) <= _FEW:
        return _middle(ordered) if (ordered := sorted(filter(math.isfinite, values.tolist()))) else None
    known = values[np.isfinite(values)]
    return median(known) if len(known) else None


def highest(values: NDArray[Any]) -> float:
    """At least 0. Missing values do not count."""
    if len(values) <= _FEW:
        return float(max([0, *values.tolist()]))  # NaN is never the greater.
    return float(np.fmax.reduce(values, initial=0))


def quartiles(values: NDArray[Any]) -> tuple[float, float, float]:
    """As `np.percentile` gives them. Of at least one value, none of which is NaN."""
    ordered = _ordered(values)
    return _quantile(ordered, 0.25), _quantile(ordered, 0.5), _quantile(ordered, 0.75)


def _ordered(values: NDArray[Any]) -> list[float] | NDArray[Any]:
    return sorted(values.tolist()) if len(values) <= _FEW else np.sort(values)


def _quantile(ordered: list[float] | NDArray[Any], share: float) -> float:
    place = share * (len(ordered) - 1)
    below, above = float(ordered[math.floor(place)]), float(ordered[math.ceil(place)])
    return below + (above - below) * (place % 1)


def _middle(ordered: list[float] | NDArray[Any]) -> float:
    return (float(ordered[(len(ordered) - 1) // 2]) + float(ordered[len(ordered) // 2])) / 2
