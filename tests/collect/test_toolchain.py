import os

import pytest

from npu_tui.collect.plan import make_plan
from npu_tui.collect.toolchain import inspect
from npu_tui.model.errors import UsageError
from npu_tui.model.recipe import Recipe
from tests.collect.stand_ins import write_program

NOISY_SET_ENV = """
echo "Welcome. FAKE=1"; printf 'BAD=\\377\\0' >&2
trap 'echo goodbye' EXIT
set -e
[ $# -eq 0 ] || exit 9
export ASCEND_HOME_PATH="$(dirname "${BASH_SOURCE[0]}")"
export PATH="$ASCEND_HOME_PATH/bin:$PATH" LD_LIBRARY_PATH="/cann/lib64:$LD_LIBRARY_PATH"
export TWO_LINES='a
b=c'
"""


def install_cann(stand_ins, home, set_env=NOISY_SET_ENV):
    for name in ("msprof", "npu-compute", "npusim"):
        (stand_ins.bin / name).unlink()
    stand_ins.install(home / "tools/msopprof/bin/msopprof", "msopprof")
    files = {
        "set_env.sh": set_env,
        "compiler/version.info": "Version=9.0.0\n",
        "tools/simulator/Ascend910B1/lib/libruntime_camodel.so": "",
        "x86_64-linux/simulator/dav_3510/lib/libruntime_camodel.so": "",
        "tools/simulator/common/lib/other.so": "",
    }
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)


def test_tools_on_path_are_enough(stand_ins):
    stand_ins.set(npu="910B4", devices=3)
    host = inspect(os.environ)
    assert host.tools["msopprof"].program == (str(stand_ins.bin / "msprof"), "op")
    assert host.tools["msopprof"].version == "26.1.0-abc123"
    assert len(host.tools) == 6
    assert (host.devices, host.chip.name, host.sourced, host.problems) == (
        (0, 1, 2),
        "Ascend910B4",
        False,
        (),
    )


def test_a_noisy_set_env_gives_a_clean_environment(stand_ins, monkeypatch):
    home = stand_ins.root / "Ascend" / "cann"
    install_cann(stand_ins, home)
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    host = inspect(os.environ)
    added = {name: value for name, value in host.environment.items() if name not in os.environ}
    assert added == {"ASCEND_HOME_PATH": str(home), "LD_LIBRARY_PATH": "/cann/lib64", "TWO_LINES": "a\nb=c"}
    assert host.tools["simulator"].program == (str(home / "tools/msopprof/bin/msopprof"), "simulator")
    assert (host.cann_version, host.simulator_socs) == ("9.0.0", ("Ascend910B1", "dav_3510"))


def test_the_path_of_set_env_is_never_read_as_shell(stand_ins, monkeypatch):
    home = stand_ins.root / "it's $(my) cann"
    install_cann(stand_ins, home)
    monkeypatch.setenv("CANN_SET_ENV", str(home / "set_env.sh"))
    assert inspect(os.environ).cann_home == str(home)


def test_a_set_env_that_exits_is_reported(stand_ins):
    install_cann(stand_ins, stand_ins.root / "Ascend" / "ascend-toolkit", "exit 0")
    host = inspect(os.environ)
    assert "set_env.sh failed" in host.problems[0]
    assert "msopprof" not in host.tools


def test_a_failing_npu_smi_means_no_npu_unless_there_are_device_files(stand_ins):
    stand_ins.set(npu="")
    host = inspect(os.environ)
    assert host.devices == ()
    assert "-8005" in host.problems[0]
    for name in ("davinci5", "davinci2", "davinci_manager"):
        write_program(stand_ins.root / "dev" / name, "")
    assert inspect(os.environ).devices == (2, 5)


@pytest.mark.parametrize(
    ("npu", "label"),
    [
        ("Ascend910", "Atlas A3"),
        ("Ascend910_9382", "Ascend910_9382"),
        ("Ascend950DT", "Ascend950DT"),
        ("Ascend950PR_957c", "Ascend950PR_957c"),
        ("910B4-1", "Ascend910B4-1"),
        ("310B4", "Ascend310B4"),
        ("910B", "Ascend910 (first generation)"),
        ("910ProB", "Ascend910 (first generation)"),
    ],
)
def test_the_chip_comes_from_npu_smi_and_its_variant_from_canns_python(stand_ins, npu, label):
    stand_ins.set(npu=npu, devices=2)
    host = inspect(os.environ)
    assert (host.devices, host.chip.label) == ((0, 1), label)


@pytest.mark.parametrize(("python_path", "sourced"), [("", True), ("/mine", True), ("{home}/python", False)])
def test_canns_python_comes_back_although_a_profiler_is_on_path(stand_ins, monkeypatch, python_path, sourced):
    home = stand_ins.root / "Ascend" / "cann"
    home.mkdir(parents=True)
    (home / "set_env.sh").write_text(f"export PYTHONPATH={home}/python:$PYTHONPATH PATH=/other/bin:$PATH")
    monkeypatch.setenv("PYTHONPATH", python_path.format(home=home))
    host = inspect(os.environ)
    assert (host.sourced, host.environment["PATH"]) == (sourced, os.environ["PATH"])
    kept = ["/mine"] if python_path == "/mine" else []
    assert host.environment["PYTHONPATH"].split(":") == [f"{home}/python", *kept]


def test_metrics_follow_the_installed_release(stand_ins):
    def command(tool, metric):
        return make_plan(
            Recipe(command=("./app",), tool=tool, metrics=(metric,)), inspect(os.environ)
        ).commands[0]

    assert "--section occupancy" in command("npu-compute", "Occupancy")
    assert "=TimelineDetail" in command("msopprof", "TimelineDetail")
    stand_ins.set(lacks=["occupancy", "pipetimeline", "--version"])
    (stand_ins.root / "help").write_text((stand_ins.root / "help").read_text() + " Timeline | TimelineDetail")
    assert "--aic-metrics=Timeline " in command("msopprof", "PipeTimeline")
    with pytest.raises(UsageError, match="installed npu-compute has no occupancy"):
        command("npu-compute", "Occupancy")
    with pytest.raises(UsageError, match=r"needs msopprof 26\.1"):
        command("msopprof", "TimelineDetail")


def test_what_an_older_release_lacks_is_refused(stand_ins):
    stand_ins.set(lacks=["instrtimeline", "--warm-up"])
    host = inspect(os.environ)
    recipe = {"command": ("./app",), "tool": "msopprof"}
    assert make_plan(Recipe(**recipe, metrics=("PipeTimeline",)), host).obstacles == ()
    with pytest.raises(UsageError, match="installed msopprof has no InstrTimeline"):
        make_plan(Recipe(**recipe, metrics=("InstrTimeline",)), host)
    with pytest.raises(UsageError, match="has no --warm-up"):
        make_plan(Recipe(**recipe, warm_up=1), host)
