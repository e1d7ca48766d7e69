"""The results as Markdown."""

import os
import platform
import re
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from statistics import median

from benchmarks.results import Results
from benchmarks.targets import NOT_MEASURED, Target
from npu_tui import __version__
from npu_tui.model.units import figure
from npu_tui.render.document.blocks import Block, Bullets, Paragraph, Rows, Section
from npu_tui.render.document.markdown import to_markdown

_MARK = "<!-- make bench -->"


def _machine() -> str:
    model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text(encoding="utf-8"))
    memory_gb = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9
    libraries = ", ".join(f"{name} {version(name)}" for name in ("textual", "msgspec", "numpy", "polars"))
    return (
        f"{model[1] + ', ' if model else ''}{platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{memory_gb:.0f} GB. Python {platform.python_version()}, npu-tui {__version__}, {libraries}."
    )


def _target_blocks(results: Results, targets: Mapping[str, Sequence[Target]]) -> list[Block]:
    blocks: list[Block] = [Paragraph(f"The machine: {_machine()}")]
    for title, own in targets.items():
        judged = [target.judge(results) for target in own]
        measured = [row for row in judged if row[-1] != NOT_MEASURED]
        blocks.append(Rows((title, "Target", "Measured", "Result"), measured, 4))
        if missing := [row[0] for row in judged if row[-1] == NOT_MEASURED]:
            blocks.append(Paragraph(f"Not measured: {'; '.join(missing)}."))
    return blocks


def to_page(results: Results, targets: Mapping[str, Sequence[Target]]) -> str:
    figures = []
    for key, values in results.samples.items():
        amounts = (f"{figure(pick(values))} {key.unit}" for pick in (median, min, max))
        figures.append((key.subject, key.measure, *amounts, str(len(values))))
    blocks: list[Block] = [
        Section("Targets", [Paragraph("The files are synthetic."), *_target_blocks(results, targets)]),
        Section("Figures", [Rows(("Input", "Measure", "Median", "Lowest", "Highest", "Runs"), figures, 2)]),
        Section("Failures", [Bullets([f"{what}: {why}" for what, why in results.failures.items()])]),
    ]
    return to_markdown([Section("Benchmarks", blocks)])


def write_targets(page: Path, results: Results, targets: Mapping[str, Sequence[Target]]) -> None:
    """In place of what stands between the page's two marks."""
    before, _, after = page.read_text(encoding="utf-8").split(_MARK)
    tables = to_markdown(_target_blocks(results, targets)).strip()
    page.write_text(f"{before}{_MARK}\n\n{tables}\n\n{_MARK}{after}", encoding="utf-8")
