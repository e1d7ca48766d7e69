"""What the benchmark counts and how it judges. No test here asserts a speed."""

import json
import sys

import pytest
from click.testing import CliRunner

from benchmarks import explorer
from benchmarks.__main__ import command
from benchmarks.inputs import Input
from benchmarks.loading import PROGRAMS
from benchmarks.page import write_targets
from benchmarks.processes import MeasurementError, fresh_home, measure_command
from benchmarks.results import Key, Results
from benchmarks.rows import ROWS
from benchmarks.targets import COMMAND_TARGETS

SMALL = Input("rich", "10k")

STAND_IN = """
from textual.app import App
from textual.screen import Screen
from textual.widgets import Static

class Help(Screen):
    scrolled = 0
    def compose(self):
        yield Static("w zoom")
    def on_key(self, event):
        event.stop()
        self.scrolled += 1
        self.query_one(Static).update("Verdict" if self.scrolled == 3 else f"zoom {self.scrolled}")

class StandIn(App):
    presses = 0
    def compose(self):
        yield Static("npu-tui " + TEXT)
    def on_key(self, event):
        self.presses += 1
        if event.character == "?":
            self.push_screen(Help())
        else:
            self.query_one(Static).update(str(self.presses) + event.key * (8000 if event.key == "d" else 10))
StandIn().run()
"""


def python(code):
    return [sys.executable, "-c", code]


def test_memory_is_summed_over_child_processes():
    hold = "import time; block = b'x' * 100_000_000; time.sleep(1.5)"
    parent = f"import subprocess; block = b'x' * 100_000_000; subprocess.run({python(hold)!r})"
    assert 200 < measure_command(python(parent)).peak_mb < 260


def test_a_small_program_is_not_charged_for_the_memory_of_the_benchmark():
    assert measure_command(python("import time; time.sleep(0.2)")).peak_mb < 25


def test_a_failed_command_gives_no_time():
    with pytest.raises(MeasurementError, match=r"^exit 1: no such trace$"):
        measure_command(python("raise SystemExit('no such trace')"))


def test_a_big_file_is_made_once(tmp_path):
    path = SMALL.prepare(tmp_path)
    assert len(json.loads(path.read_text())["traceEvents"]) == pytest.approx(10_000, rel=0.02)
    path.write_text("kept")
    assert SMALL.prepare(tmp_path).read_text() == "kept"


def test_targets_are_judged_on_medians_and_never_without_figures():
    results = Results()
    for seconds in (2, 1, 30):
        results.add("1M rich", "cold report", "s", seconds)
    results.add("1M rich", "json.load", "s", 7)
    results.add("1M rich", "cold report", "MB", 251)
    rows = {row[0]: row[1:] for row in (target.judge(results) for target in COMMAND_TARGETS)}
    assert rows["1M rich, cold report: speed against json.load"] == (
        "at least 3x",
        "3.50x (7.00 s / 2.00 s)",
        "met",
    )
    assert rows["1M rich, cold report: memory"] == ("at most 250 MB", "251 MB", "MISSED")
    assert rows["1M rich, cold report: speed against Perfetto"][2] == "not measured"


def test_the_95th_percentile_is_the_nearest_rank():
    assert explorer.percentile_95(range(1, 41)) == 38
    assert explorer.percentile_95([5]) == 5


def test_an_error_message_is_not_taken_for_a_first_frame(tmp_path, monkeypatch):
    monkeypatch.setattr(explorer, "NPU_TUI", python("raise SystemExit('npu-tui crashed')"))
    results = Results()
    explorer.measure_first_frame(results, SMALL, tmp_path)
    assert list(results.samples) == [Key("empty Textual app", "first frame", "s")]
    assert results.failures == {"10k rich, first frame": "the program ended: npu-tui crashed"}


def test_bytes_are_counted_for_the_heaviest_key_and_while_idle(tmp_path, monkeypatch):
    monkeypatch.setattr(explorer, "NPU_TUI", python("TEXT = 'Verdict'" + STAND_IN))
    results = Results()
    explorer.measure_keys(results, SMALL, tmp_path, explorer.Effort(key_rounds=1, idle_s=0.2))
    assert not results.failures
    assert results.median(Key("10k rich", "heaviest key", "KB")) > 8
    assert results.median(Key("10k rich", "idle output", "B")) == 0


def test_only_keys_that_the_load_outlasts_count_as_pressed_during_it(tmp_path, monkeypatch):
    monkeypatch.setattr(explorer, "NPU_TUI", python("TEXT = 'loading'" + STAND_IN))
    results = Results()
    explorer.measure_keys_during_load(results, SMALL, tmp_path, explorer.Effort(key_rounds=1, idle_s=0))
    assert not results.failures
    assert results.median(Key("10k rich", "keys pressed during a load", "keys")) == 2


def test_an_unknown_row_is_a_usage_error():
    outcome = CliRunner().invoke(command, ["--only", "large-*,trace"])
    assert outcome.exit_code == 2
    assert "'trace' is not one of" in outcome.output


def test_each_target_has_a_row_that_measures_it():
    measured = set()
    for trials in ROWS.values():
        for source, programs in trials:
            assert set(programs) <= set(PROGRAMS)
            measured |= {(str(source), program) for program in programs}
    for target in COMMAND_TARGETS:
        assert {target.key[:2], (target.over or target.key)[:2]} <= measured


def test_parts_add_up_in_one_file_and_the_earlier_version_is_the_one_that_runs(tmp_path):
    earlier, saved = tmp_path / "old" / "npu_tui", tmp_path / "results.json"
    earlier.mkdir(parents=True)
    (earlier / "__init__.py").touch()
    (earlier / "__main__.py").write_text("raise SystemExit('the old one')")
    options = ["--only", "sample", "--runs", "1", "--folder", tmp_path, "--results", saved]
    assert CliRunner().invoke(command, options).exit_code == 0
    outcome = CliRunner().invoke(command, [*options, "--earlier", earlier.parent])
    assert "the old one" in outcome.output
    results = Results()
    results.add_saved(saved)
    assert len(results.samples[Key("1 sample", "cold report", "s")]) == 2


def test_the_sweep_of_the_benchmark_saves_a_run_for_each_setting(tmp_path):
    with fresh_home(tmp_path) as environment:
        measure_command(PROGRAMS["sweep"](Input("settings", "3").write(tmp_path)), environment)
        assert len(list(tmp_path.rglob("run.json"))) >= 3


def test_only_the_tables_of_the_page_are_written_again(tmp_path):
    page, results = tmp_path / "performance.md", Results()
    page.write_text("Method\n<!-- make bench -->\nold\n<!-- make bench -->\nWhy\n")
    results.add("1M rich", "cold report", "MB", 120)
    write_targets(page, results, {"Commands": COMMAND_TARGETS})
    lines = page.read_text().splitlines()
    assert (lines[0], lines[-1]) == ("Method", "Why")
    assert "old" not in lines
    assert "| 1M rich, cold report: memory | at most 250 MB | 120 MB | met |" in lines
