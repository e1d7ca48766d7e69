"""Whether two kernels were measured alike. What is not known of both is unknown, never equal."""

import shlex
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.compare.attached import NAMES
from npu_tui.analysis.compare.timing import Times
from npu_tui.model.capture import Kernel
from npu_tui.model.chips import Chip, find_chip
from npu_tui.model.language import marked, tr
from npu_tui.model.recipe import Recipe

Status = Literal["same", "differs", "unknown", "failed"]

_CLOCKS_AGREE = 0.01


class RunSetup(Struct, frozen=True, eq=False, kw_only=True):
    """How all kernels of a capture were measured."""

    provenance: Mapping[str, str] = {}
    synthetic: bool = False
    attached: Mapping[str, str] = {}
    recipe: Recipe | None = None
    l2_emptied: bool | None = None
    """Whether the profiler emptied L2 before the launch that it timed."""
    check_failed: bool = False


class Setup(Struct, frozen=True, kw_only=True):
    """All that is known of how one kernel was measured."""

    run: RunSetup
    chip: Chip | None
    """Without its peaks, which cannot be hashed."""
    mode: str | None
    device: int | None
    clock_mhz: float | None
    rated_mhz: float | None
    blocks: tuple[int | None, int | None]
    shapes: str
    dtypes: tuple[str, ...]
    formats: tuple[str, ...]
    has_untraced_cores: bool
    timing: str = ""
    """This and `stretched` are of the times that are compared."""
    stretched: bool = False


def setup_of(kernel: Kernel, run: RunSetup) -> Setup:
    return Setup(
        run=run,
        chip=kernel.chip and replace(kernel.chip, peaks=None),
        mode=kernel.mode,
        device=kernel.device,
        clock_mhz=kernel.clock_mhz,
        rated_mhz=kernel.rated_mhz,
        blocks=(kernel.blocks, kernel.vector_blocks if kernel.kind == "mix" else None),
        shapes=kernel.shapes,
        dtypes=tuple(tensor.dtype for tensor in kernel.tensors),
        formats=tuple(tensor.format for tensor in kernel.tensors),
        has_untraced_cores=bool(kernel.untraced_cores),
    )


class Condition(Struct, frozen=True, cache_hash=True):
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


Reading = Callable[[Setup], object]


class _Check(Struct, frozen=True):
    name: str
    readings: tuple[Reading, ...]
    """Ways to learn it. Each has its own spelling, so values are compared only within one."""
    strict: bool = True
    always_shown: bool = True
    of_kernel: bool = False
    """It differs between the kernels of one run."""


def _attached(name: str) -> Reading:
    return lambda setup: setup.run.attached.get(name)


def _either(recorded: Reading, name: str) -> tuple[Reading, ...]:
    """For a condition that captures and people spell alike."""

    def reading(setup: Setup) -> object:
        value = recorded(setup)
        if value is None:
            return setup.run.attached.get(name)
        return value

    return (reading,)


def _listed(values: tuple[str, ...]) -> str | None:
    return ", ".join(value or "-" for value in values) if any(values) else None


def _blocks(setup: Setup) -> str | None:
    return " + ".join(map(str, filter(None, setup.blocks))) or None


def _l2(setup: Setup) -> str | None:
    return {True: "yes", False: "no", None: None}[setup.run.l2_emptied]


def _megahertz(value: float | None) -> str | None:
    return f"{value:.0f} MHz" if value else None


def _arguments(setup: Setup) -> str | None:
    """A batch's recipe has only the template, which is the same whatever its rows held."""
    recipe = setup.run.recipe
    if recipe is None or recipe.cases:
        return None
    return shlex.join(recipe.command[1:]) or "none"


_SHAPE = _Check(marked("shape"), (lambda s: s.shapes or None, _attached("shape")))
_CHECKS = (
    _Check(marked("mode"), _either(lambda s: s.mode, "mode")),
    _Check(marked("timing"), (lambda s: s.timing,)),
    _Check(marked("rated clock"), (lambda s: _megahertz(s.rated_mhz),), always_shown=False),
    _Check(marked("timing of the harness"), (_attached("timing_method"),), always_shown=False),
    _Check(marked("L2 emptied"), (_l2,), always_shown=False),
    _Check(marked("dtype"), (lambda s: _listed(s.dtypes), _attached("dtype")), of_kernel=True),
    _Check(marked("format"), (lambda s: _listed(s.formats), _attached("format")), of_kernel=True),
    _Check(marked("warmup"), _either(lambda s: s.run.recipe.warm_up if s.run.recipe else None, "warmup")),
    _Check(marked("repeat"), (_attached("repeat"),)),
    _Check(marked("CANN version"), _either(lambda s: s.run.provenance.get("cann_version"), "cann_version")),
    _Check(
        marked("profiler version"),
        (lambda s: s.run.provenance.get("profiler_version"),),
        always_shown=False,
        strict=False,
    ),
    # Devices of one host are the same chip, and a scheduler hands out whichever is free.
    _Check(marked("device"), _either(lambda s: s.device, "device"), strict=False),
    _Check(marked("blocks"), (_blocks,), always_shown=False, strict=False, of_kernel=True),
    _Check(marked("tiling key"), (_attached("tiling_key"),), always_shown=False, strict=False),
    _Check(marked("arguments"), (_arguments,), always_shown=False, strict=False),
)


_SPAN_FAULTS: tuple[tuple[str, Callable[[Setup], bool]], ...] = (
    (marked("tracing of the working cores"), lambda s: s.timing == "trace span" and s.has_untraced_cores),
    (marked("the check of the trace against the counters"), lambda s: s.stretched),
)
"""Each means that a trace's span is not the kernel's time."""


def _spelling(value: str) -> str:
    return "".join(value.lower().split())


def _text(value: object) -> str | None:
    return None if value is None else str(value)


def _judge(check: _Check, base: Setup, new: Setup) -> Condition:
    values = [(_text(reading(base)), _text(reading(new))) for reading in check.readings]
    known = [(ours, theirs) for ours, theirs in values if ours is not None and theirs is not None]
    for ours, theirs in known:
        if _spelling(ours) != _spelling(theirs):
            return Condition(check.name, ours, theirs, "differs", check.strict)
    if known:
        return Condition(check.name, *known[0], "same", check.strict)
    base_value, new_value = (next(filter(None, run), None) for run in zip(*values, strict=True))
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
    # A family alone does not say that the core counts agree.
    return "unknown" if _possible_families(base) & _possible_families(new) else "differs"


def _possible_families(chip: Chip) -> set[str]:
    """Files do not tell A2 from A3."""
    if chip.family == "a2" and chip.name is None:
        return {"a2", "a3"}
    return {chip.family}


def _chip(base: Setup, new: Setup) -> Condition:
    ours, theirs = (s.chip or find_chip(s.run.attached.get("soc", "")) for s in (base, new))
    labels = (chip.label if chip else None for chip in (ours, theirs))
    return Condition(marked("chip"), next(labels), next(labels), chip_status(ours, theirs), strict=True)


def _clock(base: Setup, new: Setup) -> Condition:
    ours, theirs = base.clock_mhz, new.clock_mhz
    status: Status = "unknown"
    if ours and theirs:
        status = "same" if abs(ours / theirs - 1) <= _CLOCKS_AGREE else "differs"
    return Condition(marked("clock"), _megahertz(ours), _megahertz(theirs), status, strict=False)


def _precision(base: Setup, new: Setup) -> Condition:
    results = base.run.attached.get("precision"), new.run.attached.get("precision")
    if new.run.check_failed:
        results = results[0], None  # A failed check decides. It is no reason to refuse.
    status: Status = "same" if results == ("pass", "pass") else "unknown"
    if "fail" in results:
        status = "failed"
    return Condition(marked("precision"), *results, status, strict=True)


def check_conditions(
    base: Setup, new: Setup, base_times: Times | None, new_times: Times | None, *, paired: bool = True
) -> tuple[Condition, ...]:
    """Of two kernels that are not `paired`, only what holds for their whole runs."""
    conditions = _all_but_shape(_timed_by(base, base_times), _timed_by(new, new_times), paired)
    if not paired:
        return conditions
    if base.shapes and base.shapes == new.shapes and not base.run.attached:
        return (*conditions, Condition(_SHAPE.name, base.shapes, new.shapes, "same", strict=True))
    return (*conditions, _judge(_SHAPE, base, new))


def _timed_by(setup: Setup, times: Times | None) -> Setup:
    """Without the shapes, so that a model's thousands of kernels share a few setups."""
    if times is None:
        return replace(setup, shapes="")
    return replace(setup, shapes="", timing=times.method, stretched=times.stretched)


@lru_cache(maxsize=1024)
def _all_but_shape(base: Setup, new: Setup, paired: bool) -> tuple[Condition, ...]:
    checks = [check for check in _CHECKS if paired or not check.of_kernel]
    for name in sorted({*base.run.attached, *new.run.attached} - {*NAMES, "timing_method"}):
        checks.append(_Check(name, (_attached(name),), strict=False))
    shown = [_chip(base, new)]
    for check in checks:
        condition = _judge(check, base, new)
        if check.always_shown or condition.status != "unknown":
            shown.append(condition)
    if base.run.synthetic != new.run.synthetic:
        ours, theirs = ("synthetic" if s.run.synthetic else "measured" for s in (base, new))
        shown.append(Condition(marked("data"), ours, theirs, "differs", strict=True))
    for name, fails in _SPAN_FAULTS:
        ours, theirs = ("fail" if fails(s) else "pass" for s in (base, new))
        if "fail" in (ours, theirs):
            shown.append(Condition(name, ours, theirs, "failed", strict=True))
    return (*shown, _clock(base, new), _precision(base, new))
