"""What is said of a test program: its kernel, what is set aside, and its reference."""

from collections import Counter

from npu_tui.analysis.benchmark.reference import Reference, reference_of
from npu_tui.analysis.launch_groups import short_label
from npu_tui.model.abbreviation import short_command
from npu_tui.model.application import ROLE_WORDS
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.language import tr, trn
from npu_tui.model.text import first_few
from npu_tui.model.units import microseconds
from npu_tui.render.document.blocks import Span, Words


def tested_line(capture: Capture) -> Words:
    kernel, *others = capture.tested
    lead = tr(
        "Under test: {kernel}, {time}", kernel=short_label(kernel), time=microseconds(kernel.duration_us)
    )
    if not others:
        return Span(lead, bold=True)
    more = trn("and {count} more kernel", "and {count} more kernels", len(others))
    return Span(lead, bold=True), " ", more


def set_aside_words(capture: Capture) -> str | None:
    launches: Counter[str] = Counter()
    for kernel in capture.kernels:
        if kernel.role is not None and kernel.is_set_aside:
            launches[tr(ROLE_WORDS[kernel.role])] += kernel.launches
    if not launches:
        return None
    return trn(
        "Set aside: {count} launch ({roles}).",
        "Set aside: {count} launches ({roles}).",
        launches.total(),
        roles=first_few([role for role, _ in launches.most_common()], len(ROLE_WORDS)),
    )


def reference_words(reference: Reference) -> str:
    return tr(
        "The reference, {kernel}, takes {time}.",
        kernel=short_label(reference.tasks[0]),
        time=microseconds(reference.call_us),
    )


def report_lines(capture: Capture) -> list[Words]:
    """With the flags and the command that choose otherwise."""
    lines = [tested_line(capture)]
    if aside := set_aside_words(capture):
        lines.append((aside, " ", Span(tr("--whole-run counts them, and --kernel picks one."), "muted")))
    if reference := reference_of(capture, capture.tested[0]):
        command = short_command("compare", capture.path, "--reference")
        lines.append((reference_words(reference), " ", tr("To compare: {command}", command=command)))
    return lines


def explorer_lines(capture: Capture, kernel: Kernel | None) -> list[Words]:
    """With the keys that choose otherwise."""
    lines: list[Words] = []
    if aside := set_aside_words(capture):
        lines.append((aside, " ", Span(tr("K lists them; H counts them."), "muted")))
    if kernel and (reference := reference_of(capture, kernel)):
        lines.append((reference_words(reference), " ", Span(tr("6, then R, compares."), "muted")))
    return lines
