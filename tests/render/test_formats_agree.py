import html
import re

import pytest

from npu_tui.cli.output import write_document
from npu_tui.render.document.blocks import section_titles
from npu_tui.render.report.blocks import report_blocks
from npu_tui.service.report.build import build_report
from npu_tui.service.runs.captures import open_captures
from tests.conftest import ROOT

SAMPLES = sorted((ROOT / "sample_data" / "captures").iterdir())


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_text_markdown_and_html_have_the_same_sections(sample, capfd):
    blocks = report_blocks(build_report(open_captures(sample)))
    titles = [" ".join(title.split()) for title in section_titles(blocks)]
    assert "Floor" in titles or sample.name.startswith("model")

    def written(output):
        write_document("title", blocks, output)
        return capfd.readouterr().out

    def bare(heading):
        return " ".join(html.unescape(re.sub(r"<[^>]*>", "", heading)).split())

    assert list(map(bare, re.findall(r"<h\d[^>]*>(.*?)</h\d>", written("html")))) == titles
    markdown = re.findall(r"^#+ (.*)", written("md"), re.MULTILINE)
    assert [" ".join(re.sub(r"\\(.)|\*\*", r"\1", heading).split()) for heading in markdown] == titles
    assert re.search(".*?".join(map(re.escape, titles)), " ".join(written("text").split()))
