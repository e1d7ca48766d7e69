"""Stand-ins for the Ascend profilers: they enforce the argument rules and reproduce the known failures.

Each really starts the application, then writes a synthetic sample. `stand_ins.py` installs them.
"""

import argparse
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from fnmatch import fnmatchcase
from pathlib import Path

import stand_in_output as output

SEVEN = set(map(str.lower, output.GROUPS))
ON_A5 = {"pipetimeline", "instrtimeline", "pcsampling"}
BOARD = SEVEN | ON_A5
BOARD |= {
    "default",
    "basicinfo",
    "roofline",
    "occupancy",
    "kernelscale",
    "source",
    "memorydetail",
    "timelinedetail",
}
SHARED_FLAGS = {"--output", "--aic-metrics", "--kernel-name", "--launch-count"}
BOARD_FLAGS = SHARED_FLAGS | {"--warm-up", "--replay-mode", "--launch-skip-before-match", "--mstx", "--kill"}
SIMULATOR_FLAGS = SHARED_FLAGS | {"--soc-version", "--timeout", "--core-id"}
STUBBORN = """
import signal, time
for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
    signal.signal(number, signal.SIG_IGN)
print(flush=True)
time.sleep(120)
"""
REMARKS = {
    "lossy": "[WARN] <GetCoreNumForDbi> Some sub block may lose dynamic instrumentation data because sub "
    "blocks exceeding 108.",
    "helper": "[ERROR] Child process exited with status 256\n[WARN] step 3: loss 0.25",
}


class Refused(Exception):
    pass


def log(level, text):
    print(f"2026-01-01 12:00:00 {f'[{level}]':<7} {text}")


class Tool:
    def __init__(self, root):
        self.root = Path(root)
        self.settings = json.loads((self.root / "settings.json").read_text())
        self.is_listing = any("/listing/" in word for word in sys.argv)
        """The run that finds the kernel has its own faults, and its own records."""
        self.fault = os.environ.get("STAND_IN_FAULT") or self.settings["fault"]
        if self.is_listing:
            self.fault = self.settings["listing_fault"]
        self.sample = Path(
            self.settings["samples"], os.environ.get("STAND_IN_CAPTURE") or self.settings["capture"]
        )

    def record(self, name, entry):
        with (self.root / (f"listing-{name}" if self.is_listing else name)).open("a") as file:
            file.write(json.dumps(entry) + "\n")

    def profile(self, application, own_group=False, stdout=None):
        """Runs the application and acts out the fault. Returns its status, and whether there is data."""
        self.record("pids", os.getpid())
        self.record("device", ["start", os.environ.get("ASCEND_RT_VISIBLE_DEVICES")])
        environment = os.environ | ({"STAND_IN_RECORDS": "listing-"} if self.is_listing else {})
        status = subprocess.run(
            application, start_new_session=own_group, stdout=stdout, env=environment
        ).returncode
        # An application may fail after its kernel has run, as when it compares the output.
        has_data = (status == 0 or "APP_RAN" in os.environ) and self.fault not in ("nothing", "hang-empty")
        if self.fault == "stubborn":
            child = subprocess.Popen(
                [sys.executable, "-c", STUBBORN], start_new_session=True, stdout=subprocess.PIPE
            )
            child.stdout.readline()
            self.record("pids", child.pid)
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, signal.SIG_IGN)
        if self.fault in ("hang", "hang-empty", "stubborn"):
            try:
                print("[INFO] hanging")  # Not flushed: only a terminal gets it in time.
                while not (self.root / "release").exists():
                    time.sleep(0.02)
            except KeyboardInterrupt:
                print("[WARN] Child process exited with status 2, manually stopped")
        print(REMARKS.get(self.fault, ""))
        if self.fault == "flood":
            print("[WARN] Biu perf data loss detected", flush=True)
            for _ in range(100):
                sys.stdout.buffer.write((b"x" * 99 + b"\n") * 1000)
            sys.stdout.buffer.write(b"y" * 1_000_000 + b"\n")
        if self.fault == "bytes":
            sys.stdout.buffer.write(b"\x1b[31mred\x1b[0m \xff\xfe \x1b]0;title\x07[/x] \x08end\n")
        self.record("device", ["end", os.environ.get("ASCEND_RT_VISIBLE_DEVICES")])
        return status, has_data

    def launches(self):
        name = output.kernel_name(self.sample)
        return self.settings["launches"] or [[name, name, 11, 8]]

    def selected(self, flags):
        """The binary of the first launch that the filter matches. It logs those that it passes over."""
        wanted = flags.get("--kernel-name", "*").split("|")
        for _, binary, *_ in self.launches()[int(flags.get("--launch-skip-before-match", 0)) :]:
            if any(fnmatchcase(binary, f"{each}*") for each in wanted):
                return binary
            log("INFO", f"Kernel {binary} skipped: not selected via --kernel-name.")
        return None

    def flags(self, words, known):
        """Only --flag=value; the application is joined, and split again at spaces."""
        flags = {}
        while words and words[0].startswith("-"):
            flag, equals, value = words.pop(0).partition("=")
            if flag not in known or not equals:
                raise Refused(
                    f"argument {flag} miss value" if flag in known else f"unexpected argument {flag}"
                )
            flags[flag] = value
        folder = Path(flags["--output"])
        if (
            folder.resolve() != folder
            or folder.stat().st_mode & 0o022
            or re.search(r"[\"'\\%<>|&$;`]", str(folder))
        ):
            raise Refused("the output path is not safe")
        application = " ".join(words).split()
        if not application or not shutil.which(application[0]):
            raise Refused("the application is not executable")
        return flags, folder, application

    def op_arguments(self, words):
        simulated = words[:1] == ["simulator"]
        known = SIMULATOR_FLAGS if simulated else BOARD_FLAGS
        lacking = set(self.settings["lacks"])
        flags, folder, application = self.flags(words[simulated:], known - lacking)
        metrics = set(
            flags.get("--aic-metrics", "PipeUtilization" if simulated else "Default").lower().split(",")
        )
        allowed = (
            {"pipeutilization", "resourceconflictratio", "pmsampling", "overhead"} if simulated else BOARD
        )
        on_a5 = "950" in self.settings["npu"]
        if (
            metrics - allowed
            or metrics & self.lacking_metrics(on_a5)
            or (metrics & ON_A5 and not on_a5)
            or {"pipetimeline", "instrtimeline"} <= metrics
        ):
            raise Refused("unexpected argument --aic-metrics")
        if not re.fullmatch(r"[A-Za-z0-9_*|]*", flags.get("--kernel-name", "")):
            raise Refused("invalid kernel name")
        if flags.get("--replay-mode") == "range" and "310" in self.settings["npu"]:
            raise Refused("unexpected argument --replay-mode")
        if simulated and "--soc-version" not in flags:
            raise Refused("Failed to load simulator so")
        return flags, folder, application, metrics

    def msopprof(self, words):
        simulated, on_a5 = words[:1] == ["simulator"], "950" in self.settings["npu"]
        flags, folder, application, metrics = self.op_arguments(words)
        if metrics & {"default", "roofline", "memorydetail"}:
            metrics = metrics - {"default"} | SEVEN
        if "instrtimeline" in metrics and metrics & SEVEN:
            self.fault = "hang-empty"
        if on_a5 and len(metrics) > 8:
            self.fault = "all-na"
        status, has_data = self.profile(application)
        if status:
            wording = (
                f"return value {status}" if self.settings["release"] >= "26.1" else f"status {status << 8}"
            )
            log("WARN", f"Child process exited with {wording}")
            log("ERROR", "Get profiling data failed.")
            log("WARN", "Running task failed, data parsing start")
        else:
            log("INFO", "Profiling running finished. All task success.")
        capture = folder / f"OPPROF_{time.strftime('%Y%m%d%H%M%S')}_ABCDEFGHIJKLMNOP"
        (capture / "dump").mkdir(parents=True)
        name = has_data and self.selected(flags)
        if self.fault == "full-device" and flags.get("--replay-mode") != "application":
            log("WARN", "failed to create memory snapshot for 0x12c0c0000000 ret=207001")
            self.fault = "all-na"
        if not name or (self.fault == "no-instr" and "instrtimeline" in metrics):
            log("WARN", "No profiling data dumped.")
            log("ERROR", "Profiling data parse failed. Please check")
        elif simulated:
            output.simulator(self.sample.parent, capture)
        else:
            count = int(flags.get("--launch-count", 1))
            output.board(self.sample, capture, metrics, count, self.fault == "all-na", name)
        log("INFO", "Op profiling finish. Welcome to next use.")
        return 0

    def lacking_metrics(self, on_a5):
        if self.settings["release"] >= "26.1":
            return set()
        return {"instrtimeline", "overhead", *(("memorydetail", "timelinedetail") if on_a5 else ())}

    def msprof(self, words):
        if words[:1] == ["op"]:
            try:
                self.msopprof(words[1:])
            except Refused as refusal:
                print(f"[ERROR] {refusal}")
            return 0  # Whatever its worker's status.
        flags, folder, application = self.flags(
            words, {"--output", "--ai-core", "--aic-mode", "--aic-metrics", "--task-time"}
        )
        if flags["--aic-metrics"] not in output.GROUPS:
            raise Refused("Argument --aic-metrics: invalid value")
        status, has_data = self.profile(application)
        if status:
            print(f"[WARNING] An exception has occurred in process App, code info: {os.strerror(status)}.")
        if not has_data:
            raise Refused("Failed to find profiling data")
        if self.fault == "no-export":
            print("[WARNING] An exception has occurred in process Export summary, code info: Unknown error.")
            output.raw_application(folder)
            return 0
        three = [[name, name, 11, 8] for name in ("Add", "Relu", "Add")]
        launches = self.launches() if self.is_listing else self.settings["launches"] or three
        output.application(folder, flags["--aic-metrics"], launches)
        return 0

    def npu_compute(self, words):
        parser = argparse.ArgumentParser(allow_abbrev=False)
        if self.settings["early_npu_compute"]:
            if "--" in words:
                return 2
        else:
            parser.add_argument("--set", choices=["basic", "full"])
            parser.add_argument("--cache-control", choices=["all", "none"])
        parser.add_argument(
            "--section", action="append", choices=(self.root / "sections").read_text().split()
        )
        parser.add_argument("--export", type=Path, required=True)
        parser.add_argument("application", nargs=argparse.REMAINDER)
        options = parser.parse_args(words)
        if options.export.exists() or not options.export.parent.is_dir():
            return 4
        signal.signal(signal.SIGINT, lambda *_: os._exit(130))  # No report.
        status, has_data = self.profile(options.application, own_group=True)
        if status or not has_data:
            return status
        output.report(self.sample, options.export, options.section or ["Pipeline", *output.GROUPS[:6]])
        print(f"npu-compute: report= {options.export}", file=sys.stderr)
        if self.fault == "incomplete":
            print("npu-compute: collection incomplete", file=sys.stderr)
            return 3
        return 0

    def npusim(self, words):
        parser = argparse.ArgumentParser()
        parser.add_argument("verb", choices=["record"])
        parser.add_argument("application", type=Path)
        parser.add_argument("-s", required=True, choices=["Ascend950", "Ascend950DT"])
        parser.add_argument("-o", required=True, type=Path)
        parser.add_argument("-g", action="store_true")
        parser.add_argument("-u", default="")
        options = parser.parse_args(words)
        if not options.application.is_file():
            raise Refused("the application is not a file")
        if "ASCEND_RT_VISIBLE_DEVICES" in os.environ:
            raise Refused("the simulation failed")
        result = options.o / "npusim_20260101120000_app"
        result.mkdir()
        with (result / "npusim.log").open("w") as file:
            if (
                self.profile([options.application.resolve(), *options.u.split()], stdout=file)[1]
                and options.g
            ):
                output.npusim(options.o)
        return 0

    def incore_profile(self, words):
        parser = argparse.ArgumentParser()
        parser.add_argument("--build-dir", type=Path, required=True)
        parser.add_argument("--output-root", type=Path)
        parser.add_argument("--target", choices=["a2a3", "a5"], default="a2a3")
        parser.add_argument("--aicore-arch", default=os.environ.get("AICORE_ARCH"))
        parser.add_argument("--func", action="append")
        options, _ = parser.parse_known_args(words)
        arch = {"a2a3": "dav-c220", "a5": "dav-c310"}[options.target]
        if not options.build_dir.is_absolute() or options.aicore_arch not in (None, arch):
            return 1
        names = sorted(path.stem for path in options.build_dir.glob("ptoas/*.cpp"))
        chosen = [name for name in names if not options.func or name in options.func]
        return output.pypto(self.sample.parent, options.output_root, chosen)


def main(root, name):
    tool, words = Tool(root), sys.argv[1:]
    tool.record("calls", [name, *words])
    try:
        sys.exit(getattr(tool, name)(words))
    except Refused as refusal:
        print(f"[ERROR] {refusal}")
        sys.exit(255)
