import json
import os
import re
import subprocess
import sys

from npu_tui import api
from tests.conftest import ROOT


def test_the_documented_example_runs(samples, monkeypatch, capsys):
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    monkeypatch.chdir(samples)
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    assert capsys.readouterr().out.splitlines() == [
        "add_custom 32.078 Load and compute take turns",
        "double-buffer L1_SERIAL_NO_OVERLAP",
        "compute NEAR_LIMIT",
        "KEEP 1.84",
    ]
    assert all(f"`{name}" in page for name in api.__all__)


def test_report_gives_what_the_json_report_has(samples):
    path = samples / "simulator-add"
    command = [sys.executable, "-m", "npu_tui", "report", path, "--what-if", "MTE2=2", "--format", "json"]
    assert api.report(path, what_if=["MTE2=2"]) == json.loads(subprocess.check_output(command))


def test_using_it_leaves_the_environment_alone(samples):
    code = "import os, sys; was = dict(os.environ); from npu_tui import api; api.report(sys.argv[1]); "
    code += "sys.exit(dict(os.environ) != was)"
    bare = {name: value for name, value in os.environ.items() if "THREADS" not in name}
    subprocess.run([sys.executable, "-c", code, samples / "model-two-ranks"], env=bare, check=True)
