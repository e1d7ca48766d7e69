"""Whether two kernels were measured alike. What is not known on both sides is unknown, never equal."""

import shlex
from collections.abc import Callable, Mapping
from typing import Literal

from msgspec import Struct

from npu_tui.analysis.compare.attached import NAMES
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.chips import Chip, find_chip
from npu_tui.model.recipe import Recipe

Status = Literal["same", "differs", "unknown", "failed"]

_CLOCKS_AGREE = 0.01


class Setting(Struct, frozen=True, eq=False):
    """All that is known of how one side was measured."""

    capture: Capture
    kernel: Kernel
    timing: str
    attached: Mapping[str, str] = {}
    recipe: Recipe | None = None


class Condition(Struct, frozen=True):
    name: str
    base: str | None
    new: str | None
    status: Status
    strict: bool
    """A difference makes the speed-up meaningless. Otherwise it is only worth knowing."""

    @property
    def refuses(self) -> bool:
        return self.status == "failed" or (self.strict and self.status == "differs")

    @property
    def fault(self) -> str:
        """For one that differs or failed."""
        if self.status == "failed":
            sides = (("the baseline", self.base), ("the new run", self.new))
            return f"{self.name} failed in " + " and ".join(side for side, value in sides if value == "fail")
        return f"{self.name} differs ({self.base} against {self.new})"


Reading = Callable[[Setting], object]


class _Check(Struct, frozen=True):
    name: str
    strict: bool
    readings: tuple[Reading, ...]
    """Ways to learn it. Each has its own spelling, so values are compared only within one."""
    always_shown: bool = True


def _attached(name: str) -> Reading:
    return lambda setting: setting.attached.get(name)


def _either(recorded: Reading, name: str) -> tuple[Reading, ...]:
    """For a condition that captures and people spell alike."""
    return (lambda s: value if (value := recorded(s)) is not None else s.attached.get(name),)


def _of_tensors(field: str) -> Reading:
    def read(setting: Setting) -> str | None:
        values = [getattr(tensor, field) for tensor in setting.kernel.tensors]
        return ", ".join(value or "-" for value in values) if any(values) else None

    return read


def _blocks(setting: Setting) -> str | None:
    kernel = setting.kernel
    counts = filter(None, (kernel.blocks, kernel.vector_blocks if kernel.kind == "mix" else None))
    return " + ".join(map(str, counts)) or None


def _megahertz(value: float | None) -> str | None:
    return f"{value:.0f} MHz" if value else None


def _arguments(setting: Setting) -> str | None:
    """A batch's recipe has only the template, which is the same whatever its rows held."""
    recipe = setting.recipe
    return (shlex.join(recipe.command[1:]) or "none") if recipe and not recipe.cases else None


_CHECKS = (
    _Check("mode", True, _either(lambda s: s.kernel.mode, "mode")),
    _Check("timing", True, (lambda s: s.timing,)),
    _Check("rated clock", True, (lambda s: _megahertz(s.kernel.rated_mhz),), always_shown=False),
    _Check("shape", True, (lambda s: s.kernel.shapes or None, _attached("shape"))),
    _Check("dtype", True, (_of_tensors("dtype"), _attached("dtype"))),
    _Check("format", True, (_of_tensors("format"), _attached("format"))),
    _Check("warmup", True, _either(lambda s: s.recipe.warm_up if s.recipe else None, "warmup")),
    _Check("repeat", True, (_attached("repeat"),)),
    _Check("CANN version", True, _either(lambda s: s.capture.provenance.get("cann_version"), "cann_version")),
    _Check("profiler version", False, (lambda s: s.capture.provenance.get("profiler_version"),), False),
    # Devices of one host are the same chip, and a scheduler hands out whichever is free.
    _Check("device", False, _either(lambda s: s.kernel.device, "device")),
    _Check("blocks", False, (_blocks,), always_shown=False),
    _Check("tiling key", False, (_attached("tiling_key"),), always_shown=False),
    _Check("arguments", False, (_arguments,), always_shown=False),
)


def _spelling(value: str) -> str:
    return "".join(value.lower().split())


def _judge(check: _Check, base: Setting, new: Setting) -> Condition:
    values = [
        [None if (value := reading(setting)) is None else str(value) for setting in (base, new)]
        for reading in check.readings
    ]
    known = [(ours, theirs) for ours, theirs in values if ours is not None and theirs is not None]
    for ours, theirs in known:
        if _spelling(ours) != _spelling(theirs):
            return Condition(check.name, ours, theirs, "differs", check.strict)
    if known:
        return Condition(check.name, *known[0], "same", check.strict)
    base_value, new_value = (next(filter(None, side), None) for side in zip(*values, strict=True))
    return Condition(check.name, base_value, new_value, "unknown", check.strict)


def chip_status(base: Chip | None, new: Chip | None) -> Status:
    if base is None or new is None:
        return "unknown"
    if base.name and new.name:
        shorter, longer = sorted((base.name.lower(), new.name.lower()), key=len)
        if shorter == longer:
            return "same"
        # Ascend950PR may be Ascend950PR_9589; Ascend910B2 is not Ascend910B2C.
        vague = longer.startswith(shorter) and not (base.cube_cores and new.cube_cores)
        return "unknown" if vague else "differs"
    # Files do not tell A2 from A3, and a family alone does not say that the core counts agree.
    families = [{"a2", "a3"} if (c.family, c.name) == ("a2", None) else {c.family} for c in (base, new)]
    return "unknown" if families[0] & families[1] else "differs"


def _chip(base: Setting, new: Setting) -> Condition:
    ours, theirs = (s.kernel.chip or find_chip(s.attached.get("soc", "")) for s in (base, new))
    labels = (chip.label if chip else None for chip in (ours, theirs))
    return Condition("chip", next(labels), next(labels), chip_status(ours, theirs), True)


def _clock(base: Setting, new: Setting) -> Condition:
    ours, theirs = base.kernel.clock_mhz, new.kernel.clock_mhz
    status: Status = "unknown"
    if ours and theirs:
        status = "same" if abs(ours / theirs - 1) <= _CLOCKS_AGREE else "differs"
    return Condition("clock", _megahertz(ours), _megahertz(theirs), status, False)


def _precision(base: Setting, new: Setting) -> Condition:
    results = base.attached.get("precision"), new.attached.get("precision")
    status: Status = "failed" if "fail" in results else "same" if results == ("pass", "pass") else "unknown"
    return Condition("precision", *results, status, True)


def check_conditions(base: Setting, new: Setting) -> tuple[Condition, ...]:
    others = sorted({*base.attached, *new.attached} - {*NAMES})
    checks = (*_CHECKS, *(_Check(name, False, (_attached(name),)) for name in others))
    judged = ((check, _judge(check, base, new)) for check in checks)
    shown = [each for check, each in judged if check.always_shown or each.status != "unknown"]
    if base.capture.synthetic != new.capture.synthetic:
        ours, theirs = ("synthetic" if s.capture.synthetic else "measured" for s in (base, new))
        shown.append(Condition("data", ours, theirs, "differs", True))
    # The span of a trace that lacks the cores that did the work is not the kernel's time.
    ours, theirs = (
        "fail" if s.timing == "trace span" and s.kernel.untraced_cores else "pass" for s in (base, new)
    )
    if "fail" in (ours, theirs):
        shown.append(Condition("tracing of the working cores", ours, theirs, "failed", True))
    return (_chip(base, new), *shown, _clock(base, new), _precision(base, new))
