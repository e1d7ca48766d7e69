"""Working stand-in profilers on PATH, with a fake NPU. Any test can use them:

def test_a_faster_kernel(stand_ins):
    stand_ins.set(capture="add-double-buffer")
    collect(Recipe(command=(stand_ins.app,)))
"""

import json
import os
import shlex
import sys
import time
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
PROGRAMS = {"msprof": "msprof", "npu-compute": "npu_compute", "npusim": "npusim"}
_HELP = (
    "--output --aic-metrics --kernel-name --launch-count --launch-skip-before-match --replay-mode --warm-up "
    "--soc-version --version pipeutilization memorydetail timelinedetail pipetimeline instrtimeline "
    "pcsampling pmsampling overhead"
)
_SINCE_26_1 = ["--version", "instrtimeline", "overhead"]
_ON_A5_SINCE_26_1 = ["memorydetail", "timelinedetail"]
# The shell answers the questions that every look at the host asks, because Python is slow to start.
_PROGRAM = """#!/bin/sh
case "$*" in
  "op --help"|*"simulator --help") exec cat {root}/help;;
  --list-sections) exec cat {root}/sections;;
  *--help) case "$0" in *npu-compute) cat {root}/compute-help;; esac; exit;;
  *--version) printf 'msopprof\\nmsopprof vesion is 26.1.0-abc123\\nbuilt today\\n'; exit;;
esac
exec {script} "$@"
"""
_EARLY_SECTIONS = "Pipeline PipeUtilization Memory MemoryL0 MemoryUB L2Cache"
_LATER_SECTIONS = (
    " ArithmeticUtilization ResourceConflictRatio PmSampling SourceCounter Roofline occupancy Communication"
)
_SMI_HEAD = """| NPU   Name   | Health        | Power(W)    Temp(C)   Hugepages-Usage(page) |
| Chip         | Bus-Id        | AICore(%)   Memory-Usage(MB)  HBM-Usage(MB) |"""
_SMI_DEVICE = """
| {device}     {name}      | OK            | 88.2   30   0 / 0        |
| 0     {device}           | 0000:C1:00.0  | 0    0 / 0   3416 / 65536 |"""
# From npu-smi 25.6, which came with the Ascend950. It prints no variant.
_SMI_HEAD_950 = """| NPU ID | Name   | Health  | Power(W)    Temp(C)    Hugepages-Usage(page) |
|        |        | Bus-Id  | NPU Util(%) Memory-Usage(MB)  HBM-Usage(MB) |"""
_SMI_DEVICE_950 = """
| {device}      | {name}      | Warning       | 250.0       50         0     / 0    |
|        |                  | 0000:C1:00.0  | 0           0    / 0   5000  / 131072 |"""
_SMI = """cat <<END
{table}
| NPU     Chip | Process id    | Process name |
| 0       0    | 4242          | python       | 120 |
END
"""
# Only the question for the SoC's name is answered; anything else goes to the real Python.
_PYTHON = """#!/bin/sh
case "$*" in *"import acl"*) cat {root}/soc && exit;; esac
exec {python} "$@"
"""
_SMI_FAILURE = "echo dcmi module initialize failed. ret is -8005; exit 187"
_APPLICATION = """
import json, os, sys
with open(os.path.join({root!r}, os.environ.get("STAND_IN_RECORDS", "") + "launches"), "a") as log:
    launch = {{"argv": sys.argv[1:], "folder": os.getcwd(), "environment": dict(os.environ)}}
    print(json.dumps(launch), file=log)
if status := int(os.environ.get("APP_STATUS", 0)):
    print("RuntimeError: the stream was lost")
sys.exit(status)
"""


def write_executable(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return str(path)


def write_program(path, code):
    return write_executable(path, f"#!{os.path.realpath(sys.executable)} -IS\n{code}\n")


def wait_until(condition, limit_s=20):
    deadline = time.monotonic() + limit_s
    while not condition():
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.02)


class StandIns:
    def __init__(self, root):
        self.root, self.bin = root, root / "bin"
        self.app = write_program(root / "app", _APPLICATION.format(root=str(root)))
        """An application that records how it was started, and exits with $APP_STATUS."""
        for name, tool in (*PROGRAMS.items(), ("incore_profile.py", "incore_profile")):
            self.install(self.bin / name, tool)
        python = _PYTHON.format(root=shlex.quote(str(root)), python=shlex.quote(sys.executable))
        write_executable(self.bin / "python3", python)
        self.settings = {"release": "26.1.0", "samples": str(HERE.parent.parent / "sample_data" / "captures")}
        self.settings |= {"launches": [], "listing_fault": "", "early_npu_compute": False}
        self.set(capture="add-single-buffer", fault="", npu="Ascend950PR_957b", devices=1, lacks=[])

    def install(self, path, tool):
        start = f"import stand_in_tools; stand_in_tools.main({str(self.root)!r}, {tool!r})"
        code = f"import sys; sys.path.insert(0, {str(HERE)!r})\n{start}"
        if path.suffix == ".py":
            write_program(path, code)
        else:
            script = write_program(self.root / "tools" / tool, code)
            write_executable(
                path, _PROGRAM.format(root=shlex.quote(str(self.root)), script=shlex.quote(script))
            )

    def set(self, **settings):
        """Holds from the next start of a tool. Set `npu`, `devices` and `lacks` before the first.

        capture: add-single-buffer, add-double-buffer or matmul-load-bound.
        fault: hang (until SIGINT or `release`), hang-empty, stubborn, nothing, all-na, no-instr, incomplete,
        flood, bytes, lossy, helper, no-export, full-device, or empty for none.
        listing_fault: the same, for the run that finds the kernel.
        launches: of the application, each as its task's name, its binary's name, its time and its blocks.
        early_npu_compute: it has no sets, no `--` and fewer sections.
        npu: the chip, or empty for no NPU. lacks: flags and metrics that the profilers lack.
        release: of msopprof, which up to 26.0 has fewer metrics, and words a failed application differently.
        """
        self.settings |= settings
        (self.root / "settings.json").write_text(json.dumps(self.settings))
        name, count, lacks = (self.settings[key] for key in ("npu", "devices", "lacks"))
        if self.settings["release"] < "26.1":
            lacks = lacks + _SINCE_26_1 + (_ON_A5_SINCE_26_1 if "950" in name else [])
        texts = {"help": _HELP, "sections": _EARLY_SECTIONS, "compute-help": "--section --list-sections"}
        if not self.settings["early_npu_compute"]:
            texts["sections"] += _LATER_SECTIONS
            texts["compute-help"] += " --set --cache-control"
        for file, words in texts.items():
            (self.root / file).write_text(" ".join(word for word in words.split() if word not in lacks))
        (self.root / "soc").unlink(missing_ok=True)
        if "_" in name:
            (self.root / "soc").write_text(name + "\n")
        head, row = (_SMI_HEAD_950, _SMI_DEVICE_950) if "950" in name else (_SMI_HEAD, _SMI_DEVICE)
        rows = "".join(row.format(device=n, name=name.partition("_")[0]) for n in range(count))
        table = _SMI.format(table=head + rows)
        write_executable(self.bin / "npu-smi", f"#!/bin/sh\n{table if name else _SMI_FAILURE}")

    def release(self):
        """Lets a hanging profiler finish as if nothing had happened."""
        (self.root / "release").touch()

    def recorded(self, name):
        """`calls` of the profilers, `launches` of the application, `pids`, or the use of the `device`.

        Those of the run that finds the kernel are `listing-calls`, and so on.
        """
        path = self.root / name
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    def alive(self):
        return [pid for pid in self.recorded("pids") if os.path.exists(f"/proc/{pid}")]


@pytest.fixture
def stand_ins(tmp_path_factory, monkeypatch):
    """An Ascend950 host with every profiler on PATH, and no sight of a real CANN or NPU."""
    from npu_tui.collect import toolchain

    tools = StandIns(tmp_path_factory.mktemp("stand_ins").resolve())
    for name in [name for name in os.environ if name.startswith(("ASCEND_", "CANN_", "PYPTO_"))]:
        monkeypatch.delenv(name)
    folders = (tools.bin, Path(sys.executable).parent, "/usr/bin", "/bin")
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))
    monkeypatch.setenv("NPU_TUI_LOCKS", str(tools.root))
    monkeypatch.setenv("NPU_TUI_STOP_GRACE", "5")
    monkeypatch.setattr(toolchain, "INSTALL_ROOTS", (str(tools.root / "Ascend"),))
    monkeypatch.setattr(toolchain, "DEVICE_FOLDER", tools.root / "dev")
    yield tools
    tools.release()
