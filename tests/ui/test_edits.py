"""Going to an edit's line, marking it, and naming the source."""

from npu_tui.model.host import sample_paths
from npu_tui.service.runs import saved_runs
from npu_tui.ui import editor
from tests.service.kernel_sources import write_capture, write_kernel
from tests.ui.driving import LARGE, exploring


def verdict(user):
    return user.explorer.subject.assessment.verdict


async def test_the_demos_first_edit_shows_its_line_and_leads_there(monkeypatch):
    opened = []
    monkeypatch.setattr(editor, "_hand_over", lambda app, file, line: opened.append((file.name, line)))
    async with exploring(*sample_paths(), on_first_kernel=True) as user:
        await user.press("e")
        assert "add_custom.cpp:6  BUFFER_NUM = 1" in user.screen
        await user.press("E")
        assert opened == [("add_custom.cpp", 6)]
        await user.press("e", "enter")
        assert user.explorer.view.ID == "source"


async def test_a_key_marks_an_edit_and_the_same_key_unmarks_it(samples):
    async with exploring(samples / "add-single-buffer", size=LARGE) as user:
        first, second, *_ = verdict(user).edits
        await user.press("e", "d")
        assert verdict(user).edits[0].lever == second.lever
        assert (verdict(user).done[0].lever, verdict(user).done[0].marked) == (first.lever, "done")
    async with exploring(samples / "add-single-buffer", size=(160, 100)) as user:
        await user.press("e", *"j" * len(verdict(user).edits))
        assert "You marked it as done." in user.screen
        await user.press("d")
        assert verdict(user).edits[0].lever == first.lever


async def test_after_revert_one_key_marks_the_edit_that_the_baseline_was_offered(samples):
    saved_runs.set_baseline(saved_runs.import_run(samples / "add-double-buffer"))
    async with exploring(samples / "add-single-buffer", size=LARGE) as user:
        await user.press("6")
        assert "REVERT" in user.screen
        await user.press("t")
        assert (verdict(user).done[0].lever, verdict(user).done[0].marked) == ("fewer-vector-ops", "tried")
        await user.press("t")
        assert not any(each.marked for each in verdict(user).done)


async def test_after_keep_that_key_marks_nothing(samples):
    saved_runs.set_baseline(saved_runs.import_run(samples / "add-single-buffer"))
    async with exploring(samples / "add-double-buffer", size=LARGE) as user:
        await user.press("6", "t")
        assert not any(each.marked for each in verdict(user).done)


async def test_compare_drops_the_line_of_an_edit_that_was_marked_since(samples):
    saved_runs.set_baseline(saved_runs.import_run(samples / "add-double-buffer"))
    async with exploring(samples / "add-single-buffer", size=(160, 70)) as user:
        await user.press("6")
        assert "BUFFER_NUM = 1" in user.screen
        await user.press("1", "e", "d", "escape", "6")
        assert "REVERT" in user.screen and "BUFFER_NUM = 1" not in user.screen


async def test_a_key_names_the_source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("k")
    source = write_kernel(folder / "scale.cpp")
    async with exploring(write_capture(folder / "run/op_summary.csv"), size=LARGE) as user:
        await user.press("C")
        await user.type(f"{source}x", "enter")
        assert "There is no source at" in user.screen
        await user.press("end", "backspace", "enter")
        assert verdict(user).edits[0].places[0].line == 3
