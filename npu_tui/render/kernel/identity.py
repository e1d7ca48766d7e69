"""The line that says what is being looked at."""

from rich.text import Text

from npu_tui.analysis.floor.rates import resolve_chip
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.language import tr, trn
from npu_tui.model.units import in_unit, microseconds
from npu_tui.render.drawing.palette import Palette


def traced_time(kernel: Kernel) -> tuple[float, str] | None:
    """With its unit. It stands in for a duration that the files lack."""
    trace = kernel.trace
    if kernel.duration_us is not None or trace is None or kernel.untraced_cores:
        return None
    return trace.in_unit(trace.work_span or trace.end - trace.start), trace.unit


def duration_words(kernel: Kernel) -> str | None:
    if traced := traced_time(kernel):
        return tr("{time} traced", time=in_unit(*traced))
    return None if kernel.duration_us is None else microseconds(kernel.duration_us, 4)


def kernel_facts(capture: Capture, kernel: Kernel | None) -> list[str]:
    """The most telling first, so that a narrow screen can drop the last."""
    facts = [capture.provenance.get("profiler_version") or capture.producer]
    if kernel is not None:
        described = (
            duration_words(kernel),
            _launch_words(kernel) if kernel.launches > 1 else None,
            _chip_words(kernel),
            kernel.kind,
            kernel.blocks and trn("{count} block", "{count} blocks", kernel.blocks),
        )
        facts = [*(fact for fact in described if isinstance(fact, str)), *facts]
        if kernel.trace and len(kernel.traces) > 1:
            facts.append(tr("trace {label}", label=kernel.trace.label or 1))
    return facts


def _launch_words(kernel: Kernel) -> str:
    count = f"{kernel.launches - kernel.warm_up:,}"
    if kernel.summed_us is not None:
        return tr("mean of {count}", count=count)
    if kernel.warm_up:
        return tr("median of {count} after {first} of warm-up", count=count, first=f"{kernel.warm_up:,}")
    return tr("median of {count}", count=count)


def _chip_words(kernel: Kernel) -> str | None:
    if kernel.chip is None:
        return None
    chip, basis = resolve_chip(kernel.chip, kernel.rated_mhz or kernel.clock_mhz)
    # The variants of a 950 are too many to name one.
    is_told = basis == "inferred" and chip.family == "a2" and not kernel.chip.name
    return tr("{chip} (inferred)", chip=chip.label) if is_told else kernel.chip.label


def synthetic_badge(capture: Capture, palette: Palette) -> Text:
    if not capture.synthetic:
        return Text()
    return Text.assemble((f" {tr('SYNTHETIC')} ", f"reverse {palette['moderate']}"), " ")
