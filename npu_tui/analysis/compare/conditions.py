"""Whether two kernels were measured alike. What is not known on both sides is unknown, never equal."""

import shlex
from collections.abc import Callable, Mapping
from typing import Literal

from msgspec import Struct

from npu_tui.analysis.compare.attached import NAMES
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.chips import Chip, find_chip
from npu_tui.model.language import marked, tr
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
    """In English, for `tr`."""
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
        name = tr(self.name)
        if self.status != "failed":
            return tr(
                "{condition} differs ({base} against {new})", condition=name, base=self.base, new=self.new
            )
        if self.base == self.new:
            return tr("{condition} failed in the baseline and the new run", condition=name)
        if self.base == "fail":
            return tr("{condition} failed in the baseline", condition=name)
        return tr("{condition} failed in the new run", condition=name)


Reading = Callable[[Setting], object]


class _Check(Struct, frozen=True):
    name: str
    readings: tuple[Reading, ...]
    """Ways to learn it. Each has its own spelling, so values are compared only within one."""
    strict: bool = True
    always_shown: bool = True
    of_kernel: bool = False
    """It differs between the kernels of one run."""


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
    _Check(marked("mode"), _either(lambda s: s.kernel.mode, "mode")),
    _Check(marked("timing"), (lambda s: s.timing,)),
    _Check(marked("rated clock"), (lambda s: _megahertz(s.kernel.rated_mhz),), always_shown=False),
    _Check(marked("shape"), (lambda s: s.kernel.shapes or None, _attached("shape")), of_kernel=True),
    _Check(marked("dtype"), (_of_tensors("dtype"), _attached("dtype")), of_kernel=True),
    _Check(marked("format"), (_of_tensors("format"), _attached("format")), of_kernel=True),
    _Check(marked("warmup"), _either(lambda s: s.recipe.warm_up if s.recipe else None, "warmup")),
    _Check(marked("repeat"), (_attached("repeat"),)),
    _Check(
        marked("CANN version"), _either(lambda s: s.capture.provenance.get("cann_version"), "cann_version")
    ),
    _Check(
        marked("profiler version"),
        (lambda s: s.capture.provenance.get("profiler_version"),),
        always_shown=False,
        strict=False,
    ),
    # Devices of one host are the same chip, and a scheduler hands out whichever is free.
    _Check(marked("device"), _either(lambda s: s.kernel.device, "device"), strict=False),
    _Check(marked("blocks"), (_blocks,), always_shown=False, strict=False, of_kernel=True),
    _Check(marked("tiling key"), (_attached("tiling_key"),), always_shown=False, strict=False),
    _Check(marked("arguments"), (_arguments,), always_shown=False, strict=False),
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
    return Condition(marked("chip"), next(labels), next(labels), chip_status(ours, theirs), strict=True)


def _clock(base: Setting, new: Setting) -> Condition:
    ours, theirs = base.kernel.clock_mhz, new.kernel.clock_mhz
    status: Status = "unknown"
    if ours and theirs:
        status = "same" if abs(ours / theirs - 1) <= _CLOCKS_AGREE else "differs"
    return Condition(marked("clock"), _megahertz(ours), _megahertz(theirs), status, strict=False)


def _precision(base: Setting, new: Setting) -> Condition:
    results = base.attached.get("precision"), new.attached.get("precision")
    status: Status = "same" if results == ("pass", "pass") else "unknown"
    if "fail" in results:
        status = "failed"
    return Condition(marked("precision"), *results, status, strict=True)


def check_conditions(base: Setting, new: Setting, *, paired: bool = True) -> tuple[Condition, ...]:
    """Of two kernels that are not `paired`, only what holds for their whole runs."""
    others = sorted({*base.attached, *new.attached} - {*NAMES})
    checks = (*_CHECKS, *(_Check(name, (_attached(name),), strict=False) for name in others))
    judged = ((check, _judge(check, base, new)) for check in checks if paired or not check.of_kernel)
    shown = [each for check, each in judged if check.always_shown or each.status != "unknown"]
    if base.capture.synthetic != new.capture.synthetic:
        ours, theirs = ("synthetic" if s.capture.synthetic else "measured" for s in (base, new))
        shown.append(Condition(marked("data"), ours, theirs, "differs", strict=True))
    # The span of a trace that lacks the cores that did the work is not the kernel's time.
    ours, theirs = (
        "fail" if s.timing == "trace span" and s.kernel.untraced_cores else "pass" for s in (base, new)
    )
    if "fail" in (ours, theirs):
        shown.append(Condition(marked("tracing of the working cores"), ours, theirs, "failed", strict=True))
    return (_chip(base, new), *shown, _clock(base, new), _precision(base, new))
