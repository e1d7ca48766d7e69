import re

from npu_tui import api
from tests.conftest import ROOT


def test_the_documented_example_runs(samples, monkeypatch, capsys):
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    monkeypatch.chdir(samples)
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    assert capsys.readouterr().out.splitlines() == [
        "add_custom 32.078 Load and compute take turns",
        "L1_SERIAL_NO_OVERLAP critical 1.97",
        "KEEP 1.84",
    ]
    assert all(f"`{name}" in page for name in api.__all__)
