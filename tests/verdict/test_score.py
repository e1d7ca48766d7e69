"""The scorer, on made-up steps between the samples."""

import json

from click.testing import CliRunner

from benchmarks.score import count_steps, main, read_trials, score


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
    trials = read_trials(write_steps(tmp_path, samples, *steps))
    result = score(trials, trials)
    assert {question: (result.count(question), asked) for question, asked in result.asked.items()} == {
        "first": (2, 3),
        "in three": (2, 3),
        "lookup table first": (3, 3),
        "lookup table in three": (3, 3),
        "silent": (0, 3),
        "ceiling beaten": (2, 2),
        "ceiling impossible": (3, 3),
        "false stop": (1, 1),
    }


def test_an_author_with_four_steps_weighs_as_much_as_two_with_one(tmp_path, samples):
    step = (["double-buffer"], ("add-single-buffer", 30), ("add-double-buffer", 10))
    counted = count_steps(read_trials(write_steps(tmp_path, samples, *[step] * 4)))["pipes-wait"]
    assert (counted.steps, counted.levers["double-buffer"].weight) == (4, 2)
    assert counted.levers["fewer-syncs"].steps == 0


def test_a_folder_without_steps_is_refused_in_one_line(tmp_path):
    result = CliRunner().invoke(main, [str(tmp_path)])
    assert result.exit_code == 1 and "steps.json" in result.output
