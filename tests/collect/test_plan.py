import shlex
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from npu_tui.collect.commands import shell_line
from npu_tui.collect.host import Host, Installed
from npu_tui.collect.plan import NO_NPU, make_plan
from npu_tui.collect.profilers import PROFILERS
from npu_tui.model.chips import find_chip
from npu_tui.model.errors import UsageError
from npu_tui.model.recipe import Recipe

TOOLS = {name: Installed(one.programs[0]) for name, one in PROFILERS.items() if not one.find_script}


def host_with(chip, devices=(0,), **rest):
    return Host(**{"tools": TOOLS, "chip": chip and find_chip(chip), "devices": devices} | rest)


def plan(host=None, command=("./app", "-n", "4"), **fields):
    return make_plan(Recipe(command=command, **fields), host)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, "msprof op --output=npu-tui-out/run1 --aic-metrics=Default ./app -n 4"),
        (
            {
                "soc": "910B3",
                "metrics": ("l2cache", " MEMORY"),
                "kernel": "add*|mul",
                "launches": 3,
                "warm_up": 0,
            },
            "msprof op --output=npu-tui-out/run1 --aic-metrics=Memory,L2Cache '--kernel-name=add*|mul' "
            "--launch-count=3 --warm-up=0 ./app -n 4",
        ),
        (
            {"tool": "simulator", "soc": "910b3"},
            "msprof op simulator --soc-version=Ascend910B3 --output=npu-tui-out/run1 ./app -n 4",
        ),
        (
            {"tool": "simulator", "soc": "a5", "metrics": ("pmsampling",)},
            "msprof op simulator --soc-version=Ascend950PR_9599 --output=npu-tui-out/run1 "
            "--aic-metrics=PipeUtilization,PMSampling ./app -n 4",
        ),
        (
            {"tool": "npu-compute", "metrics": ("memory", "pipeline"), "device": 1},
            "ASCEND_RT_VISIBLE_DEVICES=1 npu-compute --section Pipeline --section Memory "
            "--export npu-tui-out/run1/capture.npu-rep ./app -n 4",
        ),
        (
            {"tool": "npusim", "command": ("./app", "4", "8")},
            "npusim record ./app -s Ascend950 -o npu-tui-out/run1 -g -u '4 8'",
        ),
        (
            {"tool": "msprof"},
            "msprof --output=npu-tui-out/run1 --ai-core=on --aic-mode=task-based "
            "--aic-metrics=PipeUtilization --task-time=on ./app -n 4",
        ),
        (
            {"tool": "pypto", "soc": "a5", "command": ("/b",), "kernel": "f|g", "time_limit_s": 90},
            "python3 incore_profile.py --build-dir /b --target a5 --aicore-arch dav-c310 "
            "--output-root npu-tui-out/run1 --msprof-timeout 90 --no-auto-msopprof --func f --func g",
        ),
        (
            {"command": ("./app", "a b", "")},
            "msprof op --output=npu-tui-out/run1 --aic-metrics=Default npu-tui-out/launch"
            "  # launch runs: ./app 'a b' ''",
        ),
    ],
)
def test_each_profiler_gets_the_command_line_that_it_takes(fields, expected):
    assert plan(**fields).commands == (expected,)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"command": ()}, "no application"),
        ({"command": ("./a\0",)}, "NUL"),
        ({"tool": "nsight"}, "unknown profiler"),
        ({"soc": "H100"}, "unknown SoC"),
        ({"metrics": ("ResourceConflict",)}, "did you mean ResourceConflictRatio"),
        ({"soc": "a2", "metrics": ("PCSampling",)}, "no PCSampling on .* only on A5"),
        ({"soc": "310p", "metrics": ("Occupancy",)}, "no Occupancy"),
        ({"tool": "simulator", "metrics": ("Default",)}, "no metric 'Default'"),
        ({"tool": "simulator", "soc": "a5", "metrics": ("Overhead",)}, "only on A2, A3"),
        ({"tool": "simulator", "warm_up": 2}, "takes no warm-up"),
        ({"tool": "npu-compute", "soc": "a2"}, "only A5"),
        ({"tool": "npusim", "metrics": ("Memory",)}, "it has none"),
        ({"tool": "pypto"}, "only the build's folder"),
        ({"kernel": "add<half>"}, "only letters"),
        ({"launches": 5001}, "from 1 to 5000"),
        ({"warm_up": -1}, "from 0 to 500"),
        ({"time_limit_s": float("nan")}, "time limit"),
        ({"environment": {"A B": "1"}}, "environment variable"),
        ({"options": ("--kill", "on")}, "--flag=value"),
        ({"options": ("--output=/x",)}, "comes from the recipe"),
        (
            {"metrics": ("TimelineDetail",), "options": ("--replay-mode=application",)},
            "cannot be collected with",
        ),
        ({"options": ("--replay-mode=range",)}, "needs --mstx=on"),
        ({"options": ("--replay-mode=all",)}, "takes kernel, application or range"),
        ({"options": ("--launch-skip-before-match=1001",)}, "takes 0 to 1000"),
        ({"options": ("--mstx-include=a",)}, "needs --mstx=on"),
        ({"options": ("--core-id=0",)}, "needs the metric TimelineDetail"),
        ({"options": ("--timeout=5",)}, "a flag of simulator"),
        ({"tool": "simulator", "options": ("--warm-up=3",)}, "a flag of msopprof"),
        ({"tool": "simulator", "options": ("--core-id=0|50",)}, "takes 0 to 49"),
        ({"tool": "simulator", "soc": "a5", "options": ("--dump=on",)}, "only on A2 and A3"),
    ],
)
def test_what_a_profiler_would_refuse_is_refused_first(fields, reason):
    with pytest.raises(UsageError, match=reason):
        plan(**fields)


@pytest.mark.parametrize(
    ("soc", "metrics", "runs", "passes"),
    [
        ("a2", "Default,Roofline,Occupancy,Source,Memory", ["Default,Roofline,Occupancy,Source"], 10),
        ("310p", "Memory", ["Memory"], 7),
        ("a2", "BasicInfo", ["BasicInfo"], 1),
        ("a5", "InstrTimeline,PipeTimeline,Default", ["Default,PipeTimeline", "InstrTimeline"], 12),
        ("a5", "PipeTimeline,Roofline,MemoryDetail", ["MemoryDetail", "PipeTimeline", "Roofline"], 18),
    ],
)
def test_metrics_that_do_not_work_together_get_runs_of_their_own(soc, metrics, runs, passes):
    made = plan(tool="msopprof", soc=soc, metrics=tuple(metrics.split(",")))
    assert [",".join(run.metrics) for run in made.runs] == runs
    assert made.passes == passes


def test_an_option_goes_only_to_the_run_whose_metric_it_needs():
    options = ("--instr-timeline-pipe=cube|mte2", "--kill=on", "--of-a-later-release=1")
    first, second = plan(soc="a5", metrics=("Default", "InstrTimeline"), options=options).runs
    assert [word for word in first.argv if word in options] == list(options[1:])
    assert [word for word in second.argv if word in options] == list(options)


def test_a_soc_that_the_host_overrules_is_named():
    made = plan(host_with("910B4"), soc="910B3")
    assert made.soc == "Ascend910B4"
    assert "so that is measured, and not Ascend910B3" in made.notes[0]


def test_passes_that_are_not_known_exactly_are_given_as_a_bound():
    # Six sections of at most 24 events, ten a pass, and one pass for the timeline.
    assert plan(tool="npu-compute").summary == "npu-compute: 1 run, at most 16 replay passes"
    assert plan(soc="910B4").summary == "msopprof on Ascend910B4: 1 run, 10 replay passes"


@pytest.mark.parametrize(
    ("host", "fields", "tool"),
    [
        (host_with("910B3"), {}, "msopprof"),
        (host_with(None), {}, "msopprof"),
        (host_with("a5"), {}, "npu-compute"),
        (host_with("a5"), {"kernel": "add"}, "msopprof"),
        (host_with("a5"), {"launches": 3}, "msopprof"),
        (host_with("a5"), {"metrics": ("PipeTimeline",)}, "msopprof"),
        (host_with("a5", tools={"msopprof": TOOLS["msopprof"]}), {}, "msopprof"),
        (host_with(None, (), simulator_socs=("Ascend910B1",)), {}, "simulator"),
        (host_with("910B3"), {"soc": "a5"}, "npusim"),
    ],
)
def test_the_best_profiler_that_can_run_is_chosen(host, fields, tool):
    made = plan(host, **fields)
    assert (made.tool, made.obstacles) == (tool, ())
    assert any("takes the place of" in note for note in made.notes) == (tool == "npu-compute")


@pytest.mark.parametrize(
    ("host", "fields", "obstacle"),
    [
        (host_with(None, ()), {}, NO_NPU),
        (host_with("910B3", tools={}), {}, "msopprof was not found"),
        (host_with("910B3"), {"device": 1}, "no device 1"),
        (host_with("910B3"), {"tool": "msopprof", "soc": "a5"}, "is Ascend910B3, not Ascend950"),
        (host_with("a5", machine="aarch64"), {"tool": "npusim"}, "only on x86-64"),
        (
            host_with(None, (), cann_home="/c", simulator_socs=("Ascend910B1",)),
            {"tool": "simulator", "soc": "910B4"},
            "no simulator for Ascend910B4 (it has Ascend910B1)",
        ),
    ],
)
def test_what_the_host_lacks_is_named_and_the_commands_are_still_shown(host, fields, obstacle):
    made = plan(host, **fields)
    assert obstacle in made.obstacles[0]
    assert made.commands


def test_the_simulator_gets_a_soc_name_and_not_the_shared_folder():
    host = host_with(None, (), cann_home="/c", simulator_socs=("Ascend910B2", "dav_3510"))
    assert plan(host, tool="simulator").soc == "Ascend910B2"
    made = plan(host, tool="simulator", soc="Ascend950PR")
    assert (made.soc, made.obstacles) == ("Ascend950PR_9599", ())


def test_every_device_that_the_application_can_see_is_reserved():
    host = host_with("910B3", (4, 5, 6))
    assert plan(host).devices == (4, 5, 6)
    assert plan(host, device=1).devices == (5,)
    assert plan(replace(host, environment={"ASCEND_RT_VISIBLE_DEVICES": "0,2"})).devices == (4, 6)
    assert plan(host, tool="simulator").devices == ()


def test_the_folder_the_build_and_the_environment_are_shown():
    made = plan(folder="/my work", build="make\nrm x", environment={"P": "a b:$P"})
    assert made.commands[:2] == ("cd '/my work'", "P='a b:'\"$P\" bash -c $'make\\x0arm x'")
    assert shlex.split(made.commands[2])[:2] == ["P=a b:$P", "msprof"]


@given(
    st.lists(
        st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=8), min_size=1, max_size=4
    )
)
def test_a_shell_reads_a_shown_line_as_the_same_words(words):
    line = shell_line(("printf", r"%s\0", *words), {})
    assert "\n" not in line
    assert subprocess.check_output(["bash", "-c", line]).decode().split("\0")[:-1] == words


def test_on_an_ascend950_a_script_goes_to_msopprof(tmp_path):
    (tmp_path / "bench").write_text("#!/bin/sh\n")
    commands = (("python3", "bench.py"), ("./run.sh",), (str(tmp_path / "bench"),))
    assert {plan(host_with("a5"), command).tool for command in commands} == {"msopprof"}
    assert plan(host_with("a5"), metrics=("Roofline",)).tool == "msopprof"


@pytest.mark.parametrize(
    ("soc", "metric"), [("310p", "L2Cache"), ("a5", "MemoryAccess"), ("a2", "PipelineExecuteUtilization")]
)
def test_application_msprof_is_not_asked_for_a_group_that_the_chip_lacks(soc, metric):
    with pytest.raises(UsageError, match=f"msprof has no {metric} on"):
        plan(tool="msprof", soc=soc, metrics=(metric,))


def test_a_soc_reaches_the_simulator_as_cann_spells_it():
    assert "--soc-version=Ascend950PR_957c " in plan(tool="simulator", soc="ascend950pr_957C").commands[0]
