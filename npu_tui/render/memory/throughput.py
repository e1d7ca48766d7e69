"""A simulator's sampled throughput, which stands where a device has its traffic."""

from collections.abc import Sequence

from npu_tui.analysis.throughput import SampledPath
from npu_tui.model.language import tr
from npu_tui.model.units import byte_size
from npu_tui.render.document.blocks import Paragraph, Rows, Section, Span
from npu_tui.render.memory.figures import rate


def throughput_section(paths: Sequence[SampledPath]) -> Section:
    header = (tr("Edge"), tr("Bytes"), tr("while busy"), tr("highest"))
    rows = [
        [each.path, byte_size(each.bytes), rate(each.active_gbps), rate(each.highest_gbps)] for each in paths
    ]
    note = tr("Simulated, of all cores, in samples of 1 us. The timeline shows them over time.")
    return Section(tr("Throughput"), [Rows(header, rows), Paragraph(Span(note, "muted"))])
