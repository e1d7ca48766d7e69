import io

import msgspec
import pytest
from msgspec.structs import replace
from rich.console import Console

from npu_tui.analysis.roofline import Roofline
from npu_tui.model.capture import Kernel, RooflinePoint
from npu_tui.model.pipes import EDGES
from npu_tui.render.document.markdown import to_markdown
from npu_tui.render.drawing.glyphs import TO_ASCII
from npu_tui.render.drawing.palette import load_palette
from npu_tui.render.memory.json import memory_json
from npu_tui.render.memory.report import memory_section
from npu_tui.render.memory.roofline import roofline_plot
from npu_tui.render.memory.view import memory_view
from npu_tui.service.assess.memory import kernel_memory
from npu_tui.service.runs.captures import open_captures


def drawn(kernel, width=110, highlight=None):
    console = Console(width=width, file=io.StringIO())
    console.print(memory_view(kernel_memory(kernel), load_palette(), width, highlight))
    return console.file.getvalue()


@pytest.fixture
def matmul(samples):
    return open_captures(samples / "matmul-load-bound")[0].kernels[0]


@pytest.fixture
def add(samples):
    return open_captures(samples / "uneven-cores")[0].kernels[0]


@pytest.mark.parametrize("width", [76, 110, 120, 155])
def test_nothing_is_cut_off_at_any_width(matmul, add, width):
    for kernel, unit in ((matmul, "Cube"), (add, "Vector")):
        text = drawn(kernel, width)
        assert "…" not in text
        assert any(unit in line and line.count("│") >= 4 for line in text.splitlines())
        assert text.translate(TO_ASCII).isascii()


def test_a_narrow_pane_keeps_the_figures_without_the_diagram(add):
    text = drawn(add, 50)
    assert "GM → UB" in text and "╭" not in text


def test_an_unused_side_is_left_out(add):
    assert "L0A" not in drawn(add)


def test_uncertain_and_estimated_figures_are_marked_and_explained(matmul):
    text = drawn(matmul)
    assert "~ peak not certain" in text and "* estimated" in text
    (row,) = (line for line in text.splitlines() if "GM in all" in line)
    assert "~" in row and "*" in row


def test_a_highlight_shows_without_colour(matmul):
    assert "═" not in drawn(matmul)
    marked = drawn(matmul, highlight="GM>L1")
    assert "═" in marked and "▸ GM → L1" in marked
    assert all(drawn(matmul, 76, edge).count("▸") <= 2 for edge in EDGES)


def test_no_data_names_the_option_that_collects_it():
    assert "--aic-metrics=Memory" in drawn(Kernel(name="k"))
    assert "simulator" in drawn(Kernel(name="k", mode="simulator"))
    nothing = kernel_memory(Kernel(name="k"))
    assert (memory_json(nothing), memory_section(nothing).blocks) == (None, [])


def test_a_rooflines_title_stays_text():
    kernel = Kernel(name="k", rooflines=(RooflinePoint("[red]\x1b[2J", 1e12, 1e14, 5, 1e12),))
    assert "[red]?[2J" in drawn(kernel)


@pytest.mark.parametrize("intensity", [1e-9, 0.3, 100, 1e9])
@pytest.mark.parametrize("share", [1e-9, 0.5, 1, 3])
def test_the_point_is_always_in_the_plot_and_on_its_side_of_the_roof(intensity, share):
    line = Roofline(title="", bandwidth=1e12, peak_ops=1e14, intensity=intensity, ops=1)
    rows = roofline_plot(replace(line, ops=share * line.roof_at(intensity)), load_palette(), 42).plain.split(
        "\n"
    )
    ((y, x),) = ((y, row.index("●")) for y, row in enumerate(rows) if "●" in row)
    roof = [index for index, row in enumerate(rows) if row[x] in "▀▄"]
    assert all((index < y) == (share < 1) for index in roof)


def test_the_reports_carry_the_same_figures(add):
    memory = kernel_memory(add)
    data = msgspec.json.decode(msgspec.json.encode(memory_json(memory)))
    (load,) = (edge for edge in data["edges"] if edge["edge"] == "GM>UB")
    assert load["peak_pct"] == memory.use.edge("GM>UB").peak_pct
    markdown = to_markdown([memory_section(memory)])
    assert f"{load['peak_pct']:.0f}%" in markdown and "upper estimate" in markdown


def test_it_draws_on_every_real_kernel_profile(corpus):
    for folder in (*corpus.glob("opprof__*"), *corpus.glob("npurep__*")):
        text = drawn(open_captures(folder)[0].kernels[0], 76)
        assert "●" in text and "…" not in text
