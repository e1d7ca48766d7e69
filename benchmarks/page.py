"""The results as Markdown."""

import os
import platform
import re
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from statistics import median

from benchmarks.results import Results
from benchmarks.targets import Target
from npu_tui import __version__
from npu_tui.model.units import figure
from npu_tui.render.document.blocks import Block, Bullets, Paragraph, Rows, Section, Span
from npu_tui.render.document.markdown import to_markdown


def _machine() -> str:
    model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text(encoding="utf-8"))
    memory_gb = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9
    libraries = ", ".join(f"{name} {version(name)}" for name in ("textual", "msgspec", "numpy", "polars"))
    return (
        f"{model[1] + ', ' if model else ''}{platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{memory_gb:.0f} GB. Python {platform.python_version()}, npu-tui {__version__}, {libraries}."
    )


def to_page(results: Results, targets: Sequence[Target], runs: int) -> str:
    figures = [
        (key.subject, key.measure, *(f"{figure(pick(values))} {key.unit}" for pick in (median, min, max)))
        for key, values in results.samples.items()
    ]
    judged = [target.judge(results) for target in targets]
    blocks: list[Block] = [
        Paragraph((Span("Machine: ", bold=True), _machine())),
        Paragraph(f"The files are synthetic. Runs behind each median: {runs}."),
        Section("Targets", [Rows(("Measure", "Target", "Measured", "Result"), judged, 4)]),
        Section("Figures", [Rows(("Input", "Measure", "Median", "Lowest", "Highest"), figures, 2)]),
        Section("Failures", [Bullets([f"{what}: {why}" for what, why in results.failures.items()])]),
    ]
    return to_markdown([Section("Benchmarks", blocks)])
