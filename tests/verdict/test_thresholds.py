"""Every built-in rule, just past its threshold and just short of it."""

import numpy as np
import pytest

from npu_tui.model.capture import Capture, DeviceTime
from npu_tui.model.intervals import Intervals
from npu_tui.model.tables import Instruction
from npu_tui.model.trace import Kind
from npu_tui.service.assess.application import assess_run
from npu_tui.service.assess.kernel import load_rules
from tests.verdict.kernels import (
    MATMUL_FLOOR_US,
    hit_ids,
    kernel,
    launched,
    matmul,
    rows,
    timed,
    traced,
    verdict_of,
)


def judged(build):
    return lambda value: verdict_of(build(value))


def given(name, **others):
    return lambda value: verdict_of(kernel(rows(VECTOR=60)), **{name: value}, **others)


def busy(side, pipe, **others):
    return judged(lambda pct: kernel(rows(side, **{pipe: pct}, **others)))


def run(communication_pct, idle_pct):
    def spans(*pairs):
        return Intervals.merged(*(np.array(column) * 10**6 for column in zip(*pairs, strict=True)))

    compute = spans((0, 1), (1 + communication_pct + idle_pct, 100))
    device = DeviceTime(0, compute, spans((1, 1 + communication_pct)))
    return assess_run(Capture(path="run", producer="msprof", kernels=(), devices=(device,))).verdict


def tail(slowest_us, others_us=100):
    return kernel(rows(times=[slowest_us] + [others_us] * 39, VECTOR=60))


def overlapped(hidden_us):
    return traced(MTE2=[(0, 40)], VECTOR=[(40 - hidden_us, 80 - hidden_us)])


def between_flags(calls, wait_us):
    out, back = "PIPE:SCALAR,TRIGGERPIPE:VEC,FLAGID:0", "PIPE:VEC,TRIGGERPIPE:SCALAR,FLAGID:0"
    table = (
        Instruction("core0.veccore0", "0x0", "SET_FLAG", "SCALAR", Kind.SYNC, calls, None, 1, out),
        Instruction("core0.veccore0", "0x4", "VADD", "VECTOR", Kind.WORK, calls, None, 100),
        Instruction("core0.veccore0", "0x8", "WAIT_FLAG", "SCALAR", Kind.WAIT, calls, None, wait_us, back),
    )
    return kernel(rows(VECTOR=60), instructions=table)


PIPES = {
    "L1_MTE2_BOUND": ("vector", "MTE2"),
    "L1_VEC_BOUND": ("vector", "VECTOR"),
    "L1_MTE3_BOUND": ("vector", "MTE3"),
    "L1_SCALAR_BOUND": ("vector", "SCALAR"),
    "L1_CUBE_BOUND": ("cube", "CUBE"),
    "L1_MTE1_BOUND": ("cube", "MTE1"),
    "L1_FIXP_BOUND": ("cube", "FIXP"),
}
R = given("t_compute_us", t_comm_us=100)

# The rule, the verdict as a function of one number, a value that fires and one that does not.
CASES = [
    *((rule, busy(*place), 65.5, 64.5) for rule, place in PIPES.items() if rule != "L1_SCALAR_BOUND"),
    ("L1_SCALAR_BOUND", busy("vector", "SCALAR"), 70.5, 69.5),
    *(
        (rule, busy(*place, SCALAR=95), 70.5, 69.5)
        for rule, place in PIPES.items()
        if rule != "L1_SCALAR_BOUND"
    ),
    ("L1_MTE2_BOUND", judged(lambda us: traced(MTE2=[(0, us)], SCALAR=[(90, 100)])), 61, 59),
    ("L1_MTE2_BOUND", judged(lambda us: traced(MTE2=[(0, 5), (us, us + 60)], SCALAR=[(90, 100)])), 21, 22),
    ("L1_LATENCY_SYNC_SUSPECT", busy("vector", "VECTOR"), 49.5, 50.5),
    ("L1_SERIAL_NO_OVERLAP", busy("vector", "VECTOR", MTE2=12), 84.5, 85.5),
    ("L1_SERIAL_NO_OVERLAP", busy("vector", "MTE2", VECTOR=60), 10.5, 9.5),
    ("L1_SERIAL_NO_OVERLAP", busy("vector", "MTE2", VECTOR=60, SCALAR=30), 43.5, 44.5),
    ("L1_SERIAL_NO_OVERLAP", busy("vector", "MTE2", VECTOR=60), 52.5, 53.5),
    ("L1_SERIAL_NO_OVERLAP", judged(lambda us: launched(us, 40, VECTOR=50, MTE2=40)), 5, 4.9),
    ("L1_SERIAL_NO_OVERLAP", judged(overlapped), 11.8, 12.2),
    # 40 cores, 39 of them at 100 us: the slowest is 1.25 times the mean at 125.8 us, and 1.1 times at 110.3.
    ("L2_CORE_TAIL", judged(tail), 126, 125.5),
    ("L2_CORE_TAIL", judged(lambda us: tail(us, 2)), 3.1, 3),
    ("L2_IMBALANCE_SEVERE", judged(tail), 143, 142.5),
    ("L2_IMBALANCE_MILD", judged(tail), 110.5, 110),
    ("L2_IMBALANCE_MILD", judged(tail), 125.5, 126),
    ("L2_UNDERUTILIZATION", judged(lambda blocks: launched(100, blocks, VECTOR=60)), 26, 27),
    ("L2_UNDERUTILIZATION", judged(lambda us: launched(us, 4, VECTOR=60)), 3, 2.9),
    ("L2_LAST_WAVE", judged(lambda blocks: launched(100, blocks, VECTOR=60)), 63, 64),
    ("L2_TINY_BLOCKS", judged(lambda blocks: launched(16, blocks, SCALAR=50)), 160, 159),
    ("L2_TINY_BLOCKS", judged(lambda us: launched(us, 400, SCALAR=50)), 99, 100),
    ("L2_HEAD_OVERHEAD", judged(lambda us: kernel(rows(times=[us] * 40), task_us=20)), 13.9, 14.1),
    ("L2_HOST_DISPATCH_BLOCK", judged(lambda us: launched(20, 40, gap_us=us)), 20.5, 19.5),
    ("L2_HOST_DISPATCH_BLOCK", judged(lambda us: launched(100, 40, gap_us=us)), 51, 50),
    ("L2_HOST_DISPATCH_BLOCK", judged(lambda us: launched(200, 40, gap_us=us)), 61, 59),
    ("L2_TINY_KERNEL", judged(lambda us: launched(us, 40, VECTOR=60)), 4.9, 5),
    ("L2_TINY_KERNEL", judged(lambda pct: launched(4, 40, VECTOR=pct)), 69.5, 70.5),
    ("L2_NEAR_FLOOR", judged(lambda share: matmul(MATMUL_FLOOR_US / share, CUBE=90)), 0.801, 0.799),
    ("L1_ABOVE_FLOOR", judged(lambda share: matmul(MATMUL_FLOOR_US / share)), 0.799, 0.801),
    ("L2_STALLED_LAUNCH", judged(lambda us: timed([10] * 19 + [us])), 191, 189),
    ("L1_SIDES_TAKE_TURNS", judged(lambda pct: kernel(rows("cube", CUBE=pct), rows(VECTOR=50))), 84.5, 85.5),
    (
        "L2_SHARED_CORES",
        judged(lambda us: kernel(rows(times=[50] * 40), task_us=100, beside_us=np.array([us]))),
        11,
        9,
    ),
    ("L1_CUBE_UNUSED", judged(lambda pct: matmul(5000, CUBE=pct)), 0, 1),
    ("L1_SMALL_PIECES", lambda size: verdict_of(kernel(rows(MTE2=60)), copy_bytes=size), 1023, 1024),
    ("L1_SCALAR_ROUND_TRIPS", judged(lambda calls: between_flags(calls, 50)), 32, 31),
    ("L1_SCALAR_ROUND_TRIPS", judged(lambda us: between_flags(32, us)), 10, 9.9),
    ("L2_DEPENDENCY_CHAIN", given("chain_pct"), 70, 69.5),
    ("L2_CLOCK_THROTTLED", judged(lambda mhz: kernel(rows(), clock_mhz=mhz, rated_mhz=1800)), 1710, 1711),
    ("L0_ICACHE_MISS", judged(lambda rate: kernel(rows(metrics={"icache_miss_rate": rate}))), 0.151, 0.149),
    (
        "L0_L2_LOW_HIT",
        judged(lambda hits: kernel(rows(MTE2=60, metrics={"l2_hits": hits, "l2_requests": 100}))),
        49,
        50,
    ),
    ("L0_STALL_DOMINANT", judged(lambda n: kernel(rows(), stalls={"a": n, "b": 30, "c": 30})), 41, 40),
    ("L3_MC2_STRONG_COMM", R, 49, 50),
    ("L3_MC2_COMM_BOUND", R, 50, 49),
    ("L3_MC2_COMM_BOUND", R, 89, 90),
    ("L3_MC2_BALANCED", R, 90, 89),
    ("L3_MC2_BALANCED", R, 110, 111),
    ("L3_MC2_COMPUTE_BOUND", R, 111, 110),
    ("L3_MC2_COMPUTE_BOUND", R, 200, 201),
    ("L3_MC2_STRONG_COMPUTE", R, 201, 200),
    ("L3_MTE2_POLLUTED", given("mte2_ratio_pure", mte2_ratio_full=90), 79, 80),
    ("L3_MTE2_POLLUTED", given("mte2_ratio_pure", mte2_ratio_full=40), 31, 32),
    ("L3_RANK_IMBALANCE", given("rank_imbalance"), 1.11, 1.1),
    ("L3_EXPOSED_COMM", lambda pct: run(pct, 1), 31, 30),
    ("L3_DEVICE_IDLE", lambda pct: run(1, pct), 16, 15),
]


@pytest.mark.parametrize(("rule", "judge", "past", "short"), CASES, ids=[case[0] for case in CASES])
def test_a_rule_fires_past_its_threshold_and_passes_short_of_it(rule, judge, past, short):
    fired = judge(past)
    assert rule in hit_ids(fired)
    assert len(fired.headline) < 60
    assert all(len(finding.title) < 60 and " - " not in finding.sentence for finding in fired.findings)
    assert rule in judge(short).passed


def test_every_rule_for_kernels_has_a_case():
    with_threshold = {rule.id for rule in load_rules().rules if rule.scope != "run" and not rule.fallback}
    assert {case[0] for case in CASES} >= with_threshold
