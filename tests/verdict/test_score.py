"""The scorer, on made-up steps between the samples."""

import json

from click.testing import CliRunner

from benchmarks.score import main, score


def write_steps(folder, samples, *steps):
    def capture(name, us, floor_us=None):
        return {"path": str(samples / name), "us": us, "floor_us": floor_us}

    written = [
        {"soc": None, "levers": levers, "before": capture(*before), "after": capture(*after), "best_us": 10}
        for levers, before, after in steps
    ]
    (folder / "steps.json").write_text(json.dumps(written))
    return folder


def test_each_question_is_counted(tmp_path, samples):
    # The single buffer's ceiling is about 2x, so it is beaten by 3x, and promises less than a floor of 25 us.
    single, double = ("add-single-buffer", 30, 25), ("add-double-buffer", 10)
    stopped = ("matmul-near-limit", 47, 41)
    steps = [
        (["double-buffer"], single, double),
        (["preload"], single, double),
        (["unit-flag"], stopped, double),
    ]
    result = score(write_steps(tmp_path, samples, *steps))
    assert {question: (result.count(question), asked) for question, asked in result.asked.items()} == {
        "named first": (1, 3),
        "named in three": (2, 3),
        "ceiling beaten": (2, 2),
        "ceiling impossible": (2, 2),
        "near limit at 85% of the floor": (1, 1),
        "false stop": (1, 1),
    }


def test_a_folder_without_steps_is_refused_in_one_line(tmp_path):
    result = CliRunner().invoke(main, [str(tmp_path)])
    assert result.exit_code == 1 and "steps.json" in result.output
