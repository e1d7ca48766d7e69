import pytest

from npu_tui.verdict.result import Location
from tests.readers.opening import write
from tests.readers.profiles import PC_SAMPLES, sampled_database, summary
from tests.readers.test_sampling import symbols
from tests.ui.driving import SMALL, exploring

SAMPLE = "simulator-add"


def cursor_line(user):
    return next(line for line in user.screen.splitlines() if line.startswith("▌"))


def places(user):
    edits = user.explorer.subject.assessment.verdict.edits
    return list(dict.fromkeys((place.file, place.line) for edit in edits for place in edit.places))


async def test_the_listing_opens_on_the_first_edit_and_n_visits_the_others(samples):
    async with exploring(samples / SAMPLE, size=SMALL) as user:
        await user.press("4")
        first, second = places(user)[:2]
        assert "Read add_custom.cpp" in user.screen
        assert cursor_line(user).strip("▌ ").split()[0] == str(first[1])
        assert "└ 1. Give each queue two buffers" in user.screen
        await user.press("n")
        assert cursor_line(user).strip("▌ ").split()[0] == str(second[1])
        await user.press("N", "j", "enter")
        assert "Afterwards" in user.screen


async def test_a_line_has_its_time_and_its_events_and_a_copy_its_size(samples):
    async with exploring(samples / SAMPLE) as user:
        await user.press("4")
        user.explorer.view.locate(Location("source", file=places(user)[0][0], line=47))
        await user.press("h")
        assert " us " in cursor_line(user)
        assert "DataCopy(y, yGm" in cursor_line(user)
        await user.press("i", "i")
        row = next(line for line in user.screen.splitlines() if "MOV_OUT_TO_UB" in line)
        assert "16.0 KiB" in row
        assert "GB/s" in row
        assert "128 repeats" in user.screen
        await user.press("i", "enter")
        trace = user.timeline.trace
        assert "add_custom.cpp:47" in trace.codes[trace.events.code[user.timeline.event]]
        await user.sees("moves 16.0 KiB")


async def test_without_line_information_the_file_is_listed_and_opens_in_the_editor(samples, monkeypatch):
    file, opened = samples.parent / "add_custom.cpp", []
    monkeypatch.setattr("npu_tui.ui.editor._hand_over", lambda app, *place: opened.append(place))
    async with exploring(samples / "add-single-buffer", source=str(file)) as user:
        await user.press("4", "E")
        assert "└ 1. " in user.screen
        assert opened == [(file.resolve(), places(user)[0][1])]


@pytest.mark.parametrize("keys", [(), ("n", "f", "i", "c", "E", "enter")])
async def test_it_says_when_nothing_matches(samples, tmp_path, keys):
    (tmp_path / "other.cpp").write_text("int main() {}")
    async with exploring(samples / "matmul-load-bound", source=str(tmp_path)) as user:
        await user.press("4", *keys)
        assert "Press C" in user.screen
        assert "int main" not in user.screen


async def test_cores_that_have_only_tables_are_listed_first(corpus):
    async with exploring(corpus / "opsim__gemv-fp16-run2", size=SMALL) as user:
        await user.press("2")
        rows = [line for line in user.screen.splitlines() if "core0.veccore" in line]
        assert "1.00 MiB" in rows[0]
        assert "258 KiB" in rows[1]
        assert not any("idle" in row for row in rows[:2])


async def test_sampled_stalls_stand_beside_their_line(tmp_path, empty_folder):
    write(tmp_path / "run/summary.db", sampled_database(PC_SAMPLES))
    write(tmp_path / "run/symbolizer.json", symbols())
    write(tmp_path / "run/summary.jsonl", summary())
    (empty_folder / "gather.cpp").write_text("\n" * 30 + "y[i] = x[at];\n")
    async with exploring(tmp_path / "run") as user:
        await user.press("4")
        assert cursor_line(user).split()[:3] == ["▌31", "80%", "y[i]"]
        await user.press("i")
        assert "Scoreboard_Not_Ready" in user.screen
