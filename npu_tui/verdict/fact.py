"""What describes a fact: its label, its unit, and why it may be missing."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from npu_tui.model.language import marked, tr
from npu_tui.model.units import byte_size, figure, microseconds, percent, times

Unit = Literal["%", "us", "x", "count", "bytes", "MHz", "cycles", ""]
Scope = Literal["side", "kernel", "run"]


class Need(Struct, frozen=True):
    """Why a fact is missing, and the profiler's metrics that would give it."""

    message: str
    """In English, with placeholders for `values`."""
    collect: tuple[str, ...] = ()
    values: dict[str, str] = {}

    @property
    def reason(self) -> str:
        return tr(self.message, **self.values)


class Fact(Struct, frozen=True):
    label: str
    """In English."""
    unit: Unit
    scope: Scope
    need: Need

    def show(self, value: float, *, precise: bool = False) -> str:
        if precise and self.unit != "count":
            return self.with_unit(figure(value, 4))
        return _FORMATS[self.unit](value)

    def with_unit(self, number: str) -> str:
        if self.unit == "count":
            return number
        return number + self.unit if len(self.unit) <= 1 else f"{number} {self.unit}"


_FORMATS: dict[Unit, Callable[[float], str]] = {
    "%": percent,
    "us": microseconds,
    "x": times,
    "count": lambda value: f"{value:,.0f}",
    "bytes": byte_size,
    "MHz": lambda value: f"{value:.0f} MHz",
    "cycles": lambda value: figure(value, 2),
    "": figure,
}


def uncollected(metric: str) -> Need:
    return Need(marked("{metric} was not collected"), (metric,), {"metric": metric})


def unset(*names: str) -> Need:
    options = " ".join(f"--set {name}=..." for name in names)
    return Need(marked("no capture holds it; give {options}"), values={"options": options})
