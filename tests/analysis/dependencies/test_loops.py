import random
from itertools import accumulate

import pytest

from npu_tui.service.assess.dependencies import find_loop
from tests.analysis.dependencies.handmade import Op, pipe_trace, read

NS = 1000


def _loop(folder, periods, body=((300, 500),)):
    """Each iteration loads for 300 and then computes in the windows of `body`."""
    ops = [Op("SCALAR", "", 0, 50)]
    for start in accumulate(periods, initial=100):
        ops += [
            Op("MTE2", "", start, start + 300),
            *(Op("VECTOR", "", start + a, start + b) for a, b in body),
        ]
    trace = pipe_trace(folder, [*ops, Op("MTE3", "", ops[-1].end, ops[-1].end + 70)])
    return find_loop(trace, trace.cores[0].name)


def test_a_steady_loop_is_split_into_prologue_steady_state_and_tail(tmp_path):
    loop = _loop(tmp_path, [1000] * 9)
    assert (loop.pipe, loop.period, loop.iterations, loop.outlier_count) == ("VECTOR", 1000 * NS, 10, 0)
    assert (loop.prologue, loop.steady, loop.tail) == (
        (0, 400 * NS),
        (400 * NS, 9600 * NS),
        (9600 * NS, 9670 * NS),
    )
    assert (loop.typical.start, loop.typical.end) == (4400 * NS, 5400 * NS)
    assert loop.busy == {"MTE2": 300 * NS, "VECTOR": 200 * NS}


def test_outliers_are_listed_worst_first_and_do_not_move_the_period(tmp_path):
    loop = _loop(tmp_path, [1000] * 4 + [1500] + [1000] * 4 + [9000] + [1000] * 7)
    assert loop.period == 1000 * NS
    assert [(each.number, each.length) for each in loop.outliers] == [(10, 9000 * NS), (5, 1500 * NS)]


def test_a_slow_first_iteration_belongs_to_the_prologue(tmp_path):
    assert _loop(tmp_path, [3000] + [1000] * 8).prologue == (0, 3400 * NS)


@pytest.mark.parametrize(
    "body",
    [
        ((300, 350), (400, 600)),
        ((300, 320), (330, 450), (600, 610)),
        [(n, n + 8) for n in range(300, 700, 10)],
    ],
)
@pytest.mark.parametrize("iterations", [3, 4, 12])
def test_several_bursts_make_one_iteration(tmp_path, body, iterations):
    loop = _loop(tmp_path, [1000] * (iterations - 1), body)
    assert (loop.period, loop.iterations, loop.steady[0]) == (1000 * NS, iterations, 400 * NS)


@pytest.mark.parametrize("seed", range(5))
def test_irregular_work_is_no_loop(tmp_path, seed):
    draw = random.Random(seed)
    edges = list(accumulate(1 + round(draw.expovariate(1 / 300)) for _ in range(200)))
    trace = pipe_trace(tmp_path, [Op("VECTOR", "", *edges[n : n + 2]) for n in range(0, 200, 2)])
    assert find_loop(trace, trace.cores[0].name) is None


def test_two_iterations_are_no_loop(tmp_path):
    assert _loop(tmp_path, [1000]) is None


@pytest.mark.parametrize(
    ("sample", "iterations"),
    [("add-single-buffer", 20), ("add-double-buffer", 20), ("matmul-load-bound", 256)],
)
def test_the_samples_loops_are_found(samples, sample, iterations):
    trace = read(samples / sample / "PipeTrace.json")
    assert find_loop(trace, trace.cores[0].name).iterations == iterations
