from itertools import pairwise

import pytest

from sample_data import pipeline, simulate
from sample_data.pipeline import Flag, Instruction, Machine, set_flag, wait_flag


@pytest.fixture
def spans(monkeypatch):
    """Runs a program with no jitter, from cycle 0."""
    for name in ("_JITTER", "_CORE_SPREAD", "_LATEST_START_CYCLES"):
        monkeypatch.setattr(pipeline, name, 0)
    return lambda *program: [(event.start, event.end) for event in Machine().execute("core", program)]


def test_a_wait_blocks_its_own_pipe_and_no_other(spans):
    loaded = Flag("MTE2", "VECTOR", 0)
    assert spans(
        Instruction("SCALAR", "ADD", 10),
        Instruction("MTE2", "MOV", 100),
        set_flag(loaded),
        wait_flag(loaded),
        Instruction("VECTOR", "VADD", 50),
        Instruction("MTE3", "MOV", 20),
    ) == [(0, 10), (10, 110), (110, 111), (12, 111), (111, 161), (14, 34)]


def test_a_full_queue_stalls_the_scalar_unit(spans):
    loads = [Instruction("MTE2", "MOV", 100)] * pipeline.QUEUE_DEPTH
    scalar = Instruction("SCALAR", "ADD", 5)
    assert spans(*loads, scalar)[-1] == (16, 21)
    assert spans(*loads, loads[0], scalar)[-1] == (101, 106)


@pytest.mark.parametrize("buffers", [1, 2])
@pytest.mark.parametrize("kernel", ["add", "matmul"])
def test_pipes_keep_their_order_and_every_wait_ends_after_its_set(kernel, buffers):
    run = simulate(kernel, buffers=buffers, iterations=3, cores=2)
    events = [event for core in run.cores for event in core.events]
    sets = {event.link: event for event in events if event.instruction.role == "set"}
    for wait in (event for event in events if event.instruction.role == "wait"):
        assert sets.pop(wait.link).end <= wait.end
    assert not sets
    for core in run.cores:
        for pipe in core.busy:
            own = [event for event in core.events if event.instruction.pipe == pipe]
            assert all(before.end <= after.start for before, after in pairwise(own))


def test_a_faster_pipe_leaves_the_other_pipes_work_as_it_was():
    base, faster = simulate(seed=3), simulate(seed=3, speed={"MTE2": 2.0})
    for slow, fast in zip(base.cores[0].work, faster.cores[0].work, strict=True):
        factor = 2 if slow.instruction.pipe == "MTE2" else 1
        assert abs((slow.end - slow.start) - factor * (fast.end - fast.start)) <= factor - 1
    # With one buffer nothing overlaps, so every cycle saved on loads is saved on the kernel.
    saved = base.cores[0].busy["MTE2"] - faster.cores[0].busy["MTE2"]
    assert base.span_cycles - faster.span_cycles == saved


def test_the_seed_decides_the_jitter():
    assert simulate(seed=1).span_cycles == simulate(seed=1).span_cycles != simulate(seed=2).span_cycles
