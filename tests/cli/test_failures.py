"""What the process does when its surroundings fail it. Status 1 is for the gates alone."""

import json
import os
import resource
import shutil
import subprocess
import sys

import pytest

from npu_tui.cli.failure import report_failure


def run(*arguments, limits=None, **options):
    def limit():
        for kind, most in (limits or {}).items():
            resource.setrlimit(kind, (most, most))

    command = [sys.executable, "-m", "npu_tui", *map(str, arguments)]
    options.setdefault("stdout", subprocess.DEVNULL)
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, preexec_fn=limit, **options)


@pytest.mark.parametrize("output", ["text", "json", "html"])
def test_a_full_disk_on_stdout_is_named(samples, output):
    with open("/dev/full", "w") as full:
        done = run("report", samples / "simulator-add", "--format", output, stdout=full)
    assert (done.returncode, done.stderr) == (
        74,
        "npu-tui: the output cannot be written: No space left on device\n",
    )


@pytest.mark.parametrize("first", ["report", "--help"])
def test_a_reader_that_leaves_trips_no_gate(samples, first):
    reading, writing = os.pipe()
    os.close(reading)
    done = run(first, samples / "simulator-add", stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, "")


def test_a_parquet_file_that_cannot_grow_says_why(samples, tmp_path):
    out = tmp_path / "events.parquet"
    done = run("export", samples / "simulator-add", "-o", out, limits={resource.RLIMIT_FSIZE: 2000})
    assert (done.returncode, done.stderr) == (3, f"npu-tui: {out}: cannot be written: File too large\n")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("megabytes", [90, 150])
def test_running_out_of_memory_trips_no_gate(samples, megabytes):
    done = run("report", samples / "simulator-add", limits={resource.RLIMIT_AS: megabytes << 20})
    assert done.returncode == 71
    assert "out of memory" in done.stderr


def test_a_library_that_memory_cannot_hold_is_no_fault_of_ours(monkeypatch, capsys):
    monkeypatch.setattr(resource, "getrlimit", lambda kind: (200 << 20, 200 << 20))
    assert report_failure(NameError("name 'PySelector' is not defined")) == 71
    assert "out of memory" in capsys.readouterr().err


def test_closed_output_is_no_crash(samples):
    command = ["sh", "-c", '"$0" -m npu_tui report "$1" >&- 2>&-', sys.executable, samples / "simulator-add"]
    assert subprocess.run(command).returncode == 0


@pytest.mark.parametrize(("gate", "status"), [("critical", 0), ("light", 1), ("no such level", 2)])
def test_the_process_ends_with_its_status_all_its_output_and_nothing_left_over(
    samples, tmp_path, gate, status
):
    archive = shutil.make_archive(tmp_path / "capture", "gztar", samples / "matmul-near-limit")
    (temporary := tmp_path / "temporary").mkdir()
    ended = run(
        *("report", archive, "--format", "json", "--fail-on", gate),
        stdout=subprocess.PIPE,
        env={**os.environ, "TMPDIR": str(temporary)},
    )
    assert ended.returncode == status
    assert ended.stderr if status == 2 else json.loads(ended.stdout)["kernels"]
    assert not list(temporary.iterdir())
