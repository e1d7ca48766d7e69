import json
import shlex
import subprocess
import sys

import pytest

from npu_tui.render.report.brief import MOST_BYTES
from npu_tui.service.assess import application
from npu_tui.service.assess.fixes import Fix
from tests.readers.traces import Span, dump2trace, write_trace
from tests.service.kernel_sources import write_capture


def brief(run, *arguments):
    status, out, err = run("report", *arguments, "--brief", "--format", "json")
    assert status == 0, err
    return json.loads(out)


def test_a_kernels_brief_has_its_floor_advice_and_lines(run, samples):
    full = json.loads(run("report", samples / "simulator-add", "--format", "json")[1])["kernels"][0]
    (kernel,) = brief(run, samples / "simulator-add")["kernels"]
    assert kernel["floor"]["us"] == round(full["floor"]["us"], 3)
    first = kernel["verdict"]["findings"][0]
    assert first["advice"][0]["text"] == full["verdict"]["findings"][0]["advice"][0]["text"]
    line, time = next(iter(full["critical_path"]["by_line"].items()))
    assert kernel["lines"][0]["line"] == line and "DataCopy" in kernel["lines"][0]["text"]
    assert kernel["lines"][0]["share_pct"] == pytest.approx(
        100 * time / full["critical_path"]["span"], abs=1e-3
    )


def test_a_model_leads_to_its_kernel_and_that_to_an_edit(run, samples):
    model = brief(run, samples / "model-two-ranks")
    assert model["synthetic"] and model["ranks"]["count"] == 2
    guilty = next(fix["kernel"] for fix in model["run"]["fixes"] if fix["kernel"])
    kernel = json.loads(run(*shlex.split(model["next"])[1:], "--format", "json")[1])
    assert [each["label"] for each in kernel["kernels"]] == [guilty]
    assert run(*shlex.split(kernel["next"])[1:])[0] == 0


def test_a_trace_in_cycles_gives_its_time(run, tmp_path):
    path = write_trace(tmp_path / "dump2trace_core0.json", dump2trace([Span("MTE2", 100, 3700)]))
    (kernel,) = brief(run, path)["kernels"]
    assert (kernel["duration_us"], kernel["traced"]) == (None, {"time": 3600, "unit": "cycles"})
    assert "3600 cycles traced" in run("report", path, "--brief")[1]


def test_near_the_floor_it_says_stop(run, samples):
    assert brief(run, samples / "matmul-near-limit")["next_reason"].startswith("Stop")


def in_a_process(*arguments):
    """A command in Chinese changes click for the rest of its process."""
    command = [sys.executable, "-X", "utf8", "-m", "npu_tui", *arguments]
    return 0, subprocess.check_output(command, encoding="utf-8"), ""


def sizes(run, *arguments):
    outputs = (run("report", *arguments, "--brief", "--format", each) for each in ("text", "md", "json"))
    return [len(out.encode()) for _, out, _ in outputs]


@pytest.mark.parametrize("language", ["en", "zh"])
def test_huge_names_and_many_kernels_stay_within_the_size(tmp_path, monkeypatch, language):
    monkeypatch.setenv("NPU_TUI_LANG", language)
    header = (
        "Op Name,OP Type,Task Type,Task Start Time(us),Task Duration(us),Block Dim,aiv_time(us),aiv_vec_ratio"
    )
    name = "\\[*核" * 2000
    rows = [f"{n % 50}{name},{name},AI_VECTOR_CORE,{1000 + 300 * n},100,1,99,0.95" for n in range(200)]
    (tmp_path / "op_summary_1.csv").write_text("\n".join((header, *rows)), encoding="utf-8")
    assert all(200 < size <= MOST_BYTES for size in sizes(in_a_process, tmp_path))


def test_real_captures_stay_within_the_size(run, corpus):
    for folder in sorted(corpus.glob("*__*")):
        assert max(sizes(run, folder)) <= MOST_BYTES, folder.name


@pytest.mark.parametrize(("pick", "is_named"), [(min, False), (max, True)])
def test_a_kernel_with_no_bound_is_the_next_step_only_if_it_takes_1_pct(
    run, samples, monkeypatch, pick, is_named
):
    def unbounded(stats, verdict, assessor):
        kernel = pick(stats.capture.kernels, key=lambda each: each.total_us)
        assert (kernel.total_us > 0.01 * stats.split.span_us) == is_named
        return (Fix(verdict.findings[0], kernel, None, None),)

    monkeypatch.setattr(application, "list_fixes", unbounded)
    assert ("--kernel" in brief(run, samples / "model-decode")["next"]) == is_named


def test_a_tensor_of_unknown_type_is_named_by_its_shape(run, tmp_path):
    path = write_capture(tmp_path / "op_summary.csv")
    header, row = path.read_text().splitlines()
    path.write_text(f'{header},Input Shapes\n{row},"8,64"\n')
    assert "tensor 8x64 is not known" in brief(run, path)["kernels"][0]["no_floor"]


@pytest.mark.parametrize("command", ["compare", "results"])
def test_the_next_command_reads_the_run_as_this_one_did(run, samples, command):
    runs = samples / "add-single-buffer", samples / "add-double-buffer"
    out = run(command, *runs, "--soc", "Ascend910B3", "--whole-run", "--brief", "--format", "json")[1]
    words = shlex.split(json.loads(out)["next"])
    assert {"report", "--soc=Ascend910B3", "--whole-run"} <= set(words)
    assert run(*words[1:])[0] == 0
