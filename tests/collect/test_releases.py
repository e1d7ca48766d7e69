"""What older releases of the profilers refuse, and what their replay does to the device."""

import pytest

from npu_tui.collect.host import Host, Installed
from npu_tui.collect.metrics import offered_metrics
from npu_tui.collect.plan import make_plan
from npu_tui.collect.profilers import PROFILERS, empties_l2
from npu_tui.collect.signs import telling_line
from npu_tui.model.chips import parse_soc
from npu_tui.model.errors import UsageError
from npu_tui.model.recipe import Recipe
from npu_tui.service.collect.planning import inspect_host
from npu_tui.service.collect.run import CollectionFailed, collect


def recipe(**fields):
    return Recipe(**{"command": ("./app",), "kernel": "add"} | fields)


def test_an_early_npu_compute_gets_only_the_sections_that_it_lists(stand_ins):
    stand_ins.set(early_npu_compute=True)
    collect(recipe(command=(stand_ins.app, "--size", "8"), tool="npu-compute"))
    (call,) = stand_ins.recorded("calls")
    assert call[2:13:2] == ["Pipeline", "PipeUtilization", "Memory", "MemoryL0", "MemoryUB", "L2Cache"]
    assert stand_ins.recorded("launches")[0]["argv"] == ["--size", "8"]
    with pytest.raises(UsageError, match="has no ArithmeticUtilization"):
        make_plan(recipe(tool="npu-compute", metrics=("ArithmeticUtilization",)), inspect_host())


def test_a_later_npu_compute_gets_its_set(stand_ins):
    assert " --set basic " in make_plan(recipe(tool="npu-compute"), inspect_host()).commands[-1]


def test_communication_is_collected_alone_by_replaying_the_application():
    plan = make_plan(recipe(tool="npu-compute", metrics=("Communication",)), None)
    assert "--section Communication --replay-mode application" in plan.commands[-1]
    with pytest.raises(UsageError, match="alone"):
        make_plan(recipe(tool="npu-compute", metrics=("Communication", "Memory")), None)


@pytest.mark.parametrize(("npu", "is_refused"), [("Ascend950PR_957b", True), ("910B3", False)])
def test_msopprof_26_0_has_memory_detail_only_before_the_950(stand_ins, npu, is_refused):
    stand_ins.set(release="26.0.0", npu=npu)
    detailed = recipe(tool="msopprof", metrics=("MemoryDetail",))
    if is_refused:
        with pytest.raises(UsageError, match="has no MemoryDetail"):
            make_plan(detailed, inspect_host())
    else:
        assert make_plan(detailed, inspect_host()).metrics == ("MemoryDetail",)


def test_range_replay_is_refused_on_a_310b():
    with pytest.raises(UsageError, match="range"):
        make_plan(recipe(tool="msopprof", soc="310b", options=("--replay-mode=range", "--mstx=on")), None)


def simulator_host(version, *socs):
    installed = Installed(("msopprof", "simulator"), "--output --soc-version --kernel-name", version)
    return Host(cann_home="/cann", tools={"simulator": installed}, simulator_socs=socs)


@pytest.mark.parametrize(("version", "obstacles"), [(None, 1), ("26.1.0", 0)])
def test_msopprof_26_0_lacks_some_socs(version, obstacles):
    plan = make_plan(recipe(tool="simulator", soc="Ascend950PR_957bx"), simulator_host(version, "dav_3510"))
    assert len(plan.obstacles) == obstacles


@pytest.mark.parametrize(
    ("soc", "installed", "simulated"),
    [
        ("Ascend950DT", ("dav_3510",), "Ascend950DT_9591"),
        ("Ascend950DT", ("Ascend950PR_9599", "Ascend950DT_9581"), "Ascend950DT_9581"),
        ("Ascend950PR", ("Ascend950DT_9581", "Ascend950PR_9589"), "Ascend950PR_9589"),
    ],
)
def test_a_series_is_simulated_by_one_of_its_own(soc, installed, simulated):
    assert make_plan(recipe(tool="simulator", soc=soc), simulator_host("26.1", *installed)).soc == simulated


def test_a_full_device_is_named_with_a_remedy_that_works(stand_ins):
    stand_ins.set(fault="full-device")
    with pytest.raises(CollectionFailed, match=r"no room.*--replay-mode=application"):
        collect(recipe(command=(stand_ins.app,)))
    assert collect(recipe(command=(stand_ins.app,), options=("--replay-mode=application",))).failure is None


@pytest.mark.parametrize(
    ("tool", "options", "is_emptied"),
    [
        ("msopprof", (), True),
        ("msopprof", ("--replay-mode=range",), True),
        ("msopprof", ("--replay-mode=application",), False),
        ("npu-compute", (), False),
        ("npu-compute", ("--cache-control=all",), True),
        ("npu-compute", ("--cache-control", "all"), True),
        ("msprof", (), False),
        ("simulator", (), None),
        (None, (), None),
    ],
)
def test_whether_l2_is_emptied(tool, options, is_emptied):
    assert empties_l2(recipe(tool=tool, options=options)) is is_emptied


def test_the_real_help_of_26_0_decides_the_metrics(shared):
    def metrics(file, soc):
        text = (shared / "runs/exporter/msopprof-26.0.0" / file).read_text()
        host = Host(tools={"msopprof": Installed(("msopprof",), text)})
        return {metric.name for metric in offered_metrics(PROFILERS["msopprof"], parse_soc(soc), host)}

    on_a2, on_950 = metrics("help-a2.txt", "a2"), metrics("help-950.txt", "a5")
    assert (on_a2 - on_950, on_950 - on_a2) == (
        {"MemoryDetail", "TimelineDetail"},
        {"PipeTimeline", "PCSampling"},
    )


def test_the_profilers_closing_lines_do_not_hide_the_applications_complaint():
    lines = [
        "cannot open input_x.bin",
        "[ERROR] Get profiling data failed.",
        "[ERROR] Profiling data parse failed. Please check",
    ]
    assert telling_line(lines) == "The log says: cannot open input_x.bin"
