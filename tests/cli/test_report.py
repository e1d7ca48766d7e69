import json
import os
import subprocess
import sys
from html.parser import HTMLParser

import pytest

from npu_tui import __version__
from tests.ui.traces import SERIAL, write_trace


def test_json_has_the_promised_keys_with_figures_worked_out_by_hand(run, tmp_path):
    status, out, _ = run("report", write_trace(tmp_path, SERIAL), "--format", "json")
    report = json.loads(out)
    (kernel,) = report["kernels"]
    (core,) = kernel["trace"]["cores"]
    assert (status, report["schema"], report["run"], report["warnings"]) == (0, "npu-tui.report/1", None, [])
    assert (kernel["soc"], kernel["launches"], kernel["duration_us"]) == (None, 1, None)
    assert (kernel["critical_path"], kernel["what_if"], kernel["trace"]["unit"]) == (None, None, "cycles")
    assert (core["span"], core["main_pipe"], core["bubble_pct"]) == (1000, "VECTOR", 60)
    assert core["busy"] == {"MTE2": 400, "VECTOR": 400, "MTE3": 200}
    assert core["bubbles"] == {"MTE2": 400, "MTE3": 200}
    assert (core["overlap_pct"], core["hidden_pct"], core["waits"]) == (0, 0, None)
    assert {"side": "vector", "pipe": "MTE3", "busy_pct": 20, "source": "trace"} in kernel["occupancy"]
    finding = kernel["verdict"]["findings"][0]
    assert (finding["rule_id"], finding["ceiling"]) == ("L1_SERIAL_NO_OVERLAP", pytest.approx(2.5))
    assert {"severity", "evidence", "related"} <= set(finding)
    assert {"rule_id", "reason"} <= set(kernel["verdict"]["skipped"][0])


def test_what_if_is_a_prediction_with_dependencies_and_bounds_without(run, samples):
    def kernel(sample):
        return json.loads(run("report", samples / sample, "--what-if", "MTE2=2", "--format=json")[1])[
            "kernels"
        ][0]

    simulated, on_board = kernel("simulator-add"), kernel("add-single-buffer")
    path = simulated["critical_path"]
    halved = path["by_pipe"]["MTE2"] / 2
    assert simulated["what_if"]["speedup"] == pytest.approx(
        path["length"] / (path["length"] - halved), rel=0.01
    )
    assert (on_board["critical_path"], on_board["what_if"]) == (None, None)
    assert on_board["what_if_bounds"]["kind"] == "bounds"


@pytest.mark.parametrize("output", ["text", "json", "md", "html"])
def test_every_format_has_the_verdict_and_says_that_a_sample_is_synthetic(run, samples, output):
    status, out, err = run("report", samples / "add-single-buffer", "--format", output)
    assert (status, err) == (0, "")
    assert "Load and compute take turns" in out
    assert "synthetic" in out.lower()


def test_with_no_terminal_the_explorer_prints_the_report(run, samples):
    assert run(samples / "uneven-cores") == run("report", samples / "uneven-cores")
    assert run("--demo", "--ascii")[1].isascii()


def test_fail_on_gates_by_severity(run, samples):
    assert run("report", samples / "uneven-cores", "--fail-on", "critical")[0] == 1
    assert run("report", samples / "uneven-cores")[0] == 0


def test_set_and_soc_change_the_facts(run, samples):
    out = run(
        "report", samples / "add-single-buffer", "--set", "t_compute_us=10,t_comm_us=50", "--format=json"
    )[1]
    assert "L3_MC2_STRONG_COMM" in [
        each["rule_id"] for each in json.loads(out)["kernels"][0]["verdict"]["findings"]
    ]
    out = run("report", samples / "uneven-cores", "--soc", "910b3", "--format=json")[1]
    assert json.loads(out)["kernels"][0]["chip"] == "Ascend910B3"


@pytest.mark.parametrize(
    ("arguments", "status", "reason"),
    [
        (["--kernel", "nope"], 2, "it has: add_ragged"),
        (["--soc", "z80"], 2, "unknown SoC 'z80'"),
        (["--what-if", "MTE2=2"], 2, "needs a kernel with a trace"),
        (["--rules", "absent.yaml"], 3, "absent.yaml"),
        (["absent"], 3, "no such file or folder"),
    ],
)
def test_a_mistake_is_one_line_on_stderr(run, samples, arguments, status, reason):
    code, out, err = run("report", samples / "uneven-cores", *arguments)
    assert (code, out, err.count("\n")) == (status, "", 1)
    assert reason in err


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.names, self.attributes, self.text = set(), set(), ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.names.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def test_text_from_a_file_stays_text_in_every_format(run, tmp_path):
    name = "<script>x()</script>[bold]|![a](b)\x1b[31m"
    (tmp_path / "OpBasicInfo.csv").write_text(f"Op Name,Op Type,Task Duration(us),\n{name},vector,5,\n")
    write_trace(tmp_path, SERIAL, "trace.json")
    shown = name.replace("\x1b", "?")
    assert shown in run("report", tmp_path)[1]
    page = Tags(run("report", tmp_path, "--format=html")[1])
    assert shown in page.text
    assert {"svg", "rect"} <= page.names
    assert not page.names & {"script", "img", "link"}
    assert not page.attributes & {"src", "href"}
    assert r"\<script\>x()\</script\>\[bold\]\|!\[a\](b)" in run("report", tmp_path, "--format=md")[1]


def test_every_real_capture_reports_in_every_format(run, corpus):
    for folder in sorted(path for path in corpus.iterdir() if path.is_dir()):
        for output in ("text", "html", "json"):
            status, out, err = run("report", folder, "--format", output)
            assert (folder.name, status, err) == (folder.name, 0, "")
        assert json.loads(out)["kernels"]


def test_help_and_version_load_no_heavy_library():
    code = (
        "import sys; from npu_tui.cli.group import npu_tui\n"
        "for flag in ('--version', '--help'): npu_tui.main([flag], standalone_mode=False)\n"
        "assert not {'polars', 'textual', 'numpy'} & set(sys.modules)"
    )
    out = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert out.startswith(f"npu-tui {__version__}\n")
    assert all(command in out for command in ("report", "compare", "collect", "export", "doctor"))


def test_the_shell_completes_commands_and_options(run):
    assert "_NPU_TUI_COMPLETE=bash_complete" in run("completion", "bash")[1]

    def offered(*words):
        asked = {
            "_NPU_TUI_COMPLETE": "bash_complete",
            "COMP_WORDS": " ".join(words),
            "COMP_CWORD": str(len(words) - 1),
        }
        return subprocess.run(
            [sys.executable, "-m", "npu_tui"], env=os.environ | asked, capture_output=True, text=True
        ).stdout

    assert "plain,report" in offered("npu-tui", "rep")
    assert "file,./OPP" in offered("npu-tui", "./OPP")
    assert "plain,--what-if" in offered("npu-tui", "report", "--wh")


@pytest.mark.parametrize("output", ["text", "md", "html"])
def test_a_report_has_the_budget_and_the_working_only_with_details(run, samples, output):
    command = ("report", samples / "add-single-buffer", "--format", output)
    calm, detailed = run(*command)[1], run(*command, "--details")[1]
    assert "pipes wait" in calm and "Not judged" not in calm and "SERIAL" not in calm
    assert "Not judged" in detailed and "SERIAL" in detailed


def test_the_language_is_reported_and_the_edits_name_no_other_languages_api(run, samples):
    out = run("report", samples / "add-single-buffer", "--written-in", "triton", "--format", "json")[1]
    (kernel,) = json.loads(out)["kernels"]
    first = kernel["verdict"]["edits"][0]
    assert (kernel["written_in"], first["lever"], first["places"]) == ("triton", "double-buffer", [])
    assert "InitBuffer" not in out
