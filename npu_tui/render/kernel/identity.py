"""The line that says what is being looked at."""

from rich.text import Text

from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.text import counted, printable
from npu_tui.model.units import microseconds, ticks
from npu_tui.render.drawing.palette import Palette

SYNTHETIC = "SYNTHETIC"


def duration_words(kernel: Kernel) -> str | None:
    if kernel.duration_us is not None:
        return microseconds(kernel.duration_us, 4)
    trace = kernel.trace
    if trace is None or kernel.untraced_cores:
        return None
    return f"{ticks(trace, trace.work_span or trace.end - trace.start)} traced"


def kernel_facts(capture: Capture, kernel: Kernel | None) -> list[str]:
    """The most telling first, so that a narrow screen can drop the last."""
    facts = [capture.provenance.get("profiler_version") or capture.producer]
    if kernel is not None:
        described = (
            duration_words(kernel),
            f"median of {kernel.launches:,}" if kernel.launches > 1 else None,
            kernel.chip and kernel.chip.label,
            kernel.kind,
            kernel.blocks and counted(kernel.blocks, "block"),
        )
        facts = [*(fact for fact in described if isinstance(fact, str)), *facts]
        facts += [f"trace {kernel.trace.label or 1}"] if kernel.trace and len(kernel.traces) > 1 else []
    return facts


def synthetic_badge(capture: Capture, palette: Palette) -> Text:
    return (
        Text.assemble((f" {SYNTHETIC} ", f"reverse {palette['moderate']}"), " ")
        if capture.synthetic
        else Text()
    )


def identity(capture: Capture, kernel: Kernel | None, palette: Palette) -> Text:
    name = kernel.label if kernel else printable(capture.name)
    return Text.assemble(
        synthetic_badge(capture, palette),
        (name, "bold"),
        *(f"   {fact}" for fact in kernel_facts(capture, kernel)),
    )
