import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from npu_tui.analysis.dependencies.pairs import Matching
from npu_tui.model.errors import Cancelled
from npu_tui.model.progress import Monitor
from npu_tui.readers.traces import cache
from npu_tui.service.assess import dependencies
from npu_tui.service.assess.dependencies import Speedup, critical_path, explain, what_if
from tests.analysis.dependencies.handmade import (
    DIALECTS,
    TWO_TILES,
    Op,
    in_cycles,
    pipe_trace,
    read,
    set_flag,
    trace_of,
    wait_flag,
    write,
)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_path_is_the_same_in_every_dialect(tmp_path, dialect):
    trace = trace_of(tmp_path, TWO_TILES, dialect)
    path = critical_path(trace)
    assert in_cycles(trace, path.by_pipe) == {"MTE2": 2000, "VECTOR": 800}
    assert in_cycles(trace, path.by_opcode) == {"MOV_OUT_TO_UB": 2000, "VADD": 800}
    lines = {trace.codes[code][-10:]: time for code, time in path.by_code.items()}
    assert in_cycles(trace, lines) == {"add.cpp:41": 2000, "add.cpp:52": 800}
    assert in_cycles(trace, path.pauses) == {"sync": 3}
    assert path.explained_pct == pytest.approx(100 * 2800 / 2803, abs=1e-3)
    assert path.matching == (Matching(links=3) if dialect.startswith("flows") else Matching(flags=3))


def test_each_lane_knows_its_time_on_the_path(tmp_path):
    trace = trace_of(tmp_path, TWO_TILES)
    path, pipes = critical_path(trace), trace.cores[0].pipes
    loads = path.on_lane(pipes["MTE2"].first)
    assert (loads.start.tolist(), loads.end.tolist()) == ([0, 1402], [1000, 2402])
    assert path.on_lane(pipes["MTE3"].first).total == 0


def test_a_trace_without_dependencies_has_no_path(tmp_path):
    assert critical_path(pipe_trace(tmp_path, [op for op in TWO_TILES if not op.flag])) is None


def test_a_wait_that_did_not_block_leaves_the_path_on_its_pipe(tmp_path):
    ops = [
        Op("MTE2", "MOV", 0, 300),
        set_flag("MTE2", "VECTOR", 300),
        Op("VECTOR", "VMUL", 0, 500),
        wait_flag("MTE2", "VECTOR", 500, 501),
        Op("VECTOR", "VADD", 501, 600),
    ]
    assert critical_path(trace_of(tmp_path, ops)).by_pipe == {"VECTOR": 599}


def test_a_set_follows_the_work_that_ends_with_it_not_later_work_in_flight(tmp_path):
    ops = [
        Op("MTE2", "FIRST", 0, 400),
        Op("MTE2", "SECOND", 10, 900),
        set_flag("MTE2", "VECTOR", 399),
        wait_flag("MTE2", "VECTOR", 0, 401),
        Op("VECTOR", "VADD", 401, 1001),
    ]
    assert critical_path(trace_of(tmp_path, ops)).by_opcode == {"VADD": 600, "FIRST": 400}


def test_overlapping_work_is_counted_once(tmp_path):
    ops = [Op("MTE2", "FIRST", 0, 400), Op("MTE2", "SECOND", 10, 900), set_flag("MTE2", "VECTOR", 899)]
    assert critical_path(trace_of(tmp_path, ops)).by_opcode == {"SECOND": 500, "FIRST": 400}


def test_late_issue_puts_the_scalar_unit_on_the_path(tmp_path):
    ops = [
        Op("SCALAR", "LD", 0, 200),
        Op("SCALAR", "ST", 500, 900),
        Op("MTE2", "MOV", 600, 1600),
        set_flag("MTE2", "VECTOR", 1600),
    ]
    path = critical_path(trace_of(tmp_path, ops))
    assert path.by_opcode == {"MOV": 1000, "LD": 200, "ST": 100}
    assert path.pauses == {"stall": 300}


def test_a_barrier_of_all_pipes_joins_them(tmp_path):
    ops = [
        Op("MTE2", "MOV", 0, 2000),
        Op("VECTOR", "VMUL", 0, 1500),
        Op("ALL", "BAR", 2000, 2001),
        Op("VECTOR", "VADD", 2001, 2301),
        set_flag("VECTOR", "MTE3", 2301),
    ]
    trace = trace_of(tmp_path, ops)
    assert critical_path(trace).by_opcode == {"MOV": 2000, "VADD": 300}
    assert what_if(trace, [Speedup("MTE2", 10)]).predicted == 1500 + 1 + 300


def test_the_core_that_ends_last_decides_and_another_can_take_over(tmp_path):
    other = [Op("VECTOR", "VEXP", 100, 2500, core="core1.veccore0")]
    trace = trace_of(tmp_path, [*TWO_TILES, *other])
    assert critical_path(trace).cores == ("core0_veccore0",)
    result = what_if(trace, [Speedup("MTE2", 10)])
    assert (result.predicted, result.by_pipe) == (2500, {"VECTOR": 2400})


def _crossing(name, pipe, start, end, number, core):
    return Op(pipe, name, start, end, (pipe, pipe, number), core=core)


def test_the_second_vector_core_numbers_cross_core_flags_from_zero(tmp_path):
    ops = [
        Op("CUBE", "MMAD", 0, 1000, core="core0.cubecore0"),
        _crossing("SET_INTRA_BLOCK", "CUBE", 1000, 1001, 3, "core0.cubecore0"),
        Op("CUBE", "MMAD", 1001, 2001, core="core0.cubecore0"),
        _crossing("SET_INTRA_BLOCK", "CUBE", 2001, 2002, 19, "core0.cubecore0"),
        _crossing("WAIT_INTRA_BLOCK", "VECTOR", 0, 1050, 3, "core0.veccore0"),
        _crossing("WAIT_INTRA_BLOCK", "VECTOR", 0, 2052, 3, "core0.veccore1"),
        Op("VECTOR", "VADD", 2052, 2552, core="core0.veccore1"),
    ]
    trace = trace_of(tmp_path, ops, "begin-end")
    path = critical_path(trace)
    assert path.cores == ("core0.cubecore0", "core0.veccore1")
    assert in_cycles(trace, path.by_pipe | path.pauses) == {"CUBE": 2000, "VECTOR": 500, "sync": 52}
    assert path.matching == Matching(flags=2)


def test_a_sync_of_all_cores_waits_for_the_slowest(tmp_path):
    ops = []
    for number, (name, end, after) in enumerate((("A", 300, 900), ("B", 1000, 100), ("C", 800, 100))):
        core = f"core{number}.veccore0"
        ops += [
            Op("VECTOR", name, 0, end, core=core),
            _crossing("SET_CROSS_CORE", "VECTOR", end, end + 1, 7, core),
            _crossing("WAIT_FLAG_DEV", "VECTOR", end + 1, 1002, 7, core),
            Op("VECTOR", "AFTER", 1002, 1002 + after, core=core),
        ]
    trace = trace_of(tmp_path, ops)
    assert critical_path(trace).by_opcode == {"B": 1000, "AFTER": 900}
    assert what_if(trace, [Speedup("B", 10)]).by_pipe == {"VECTOR": 800 + 900}


def test_a_lost_set_unmatches_one_wait_and_shifts_no_other(tmp_path):
    path = critical_path(trace_of(tmp_path, TWO_TILES[:1] + TWO_TILES[2:]))
    assert path.matching == Matching(flags=2, unmatched_waits=1, inferred_waits=1)
    assert path.by_pipe == {"MTE2": 2000, "VECTOR": 800}


def test_a_circle_of_flags_is_cut_and_counted(tmp_path):
    ops = [
        Op("MTE2", "MOV", 0, 50),
        wait_flag("VECTOR", "MTE2", 50, 100),
        set_flag("MTE2", "VECTOR", 100)._replace(end=100),
        wait_flag("MTE2", "VECTOR", 0, 100),
        set_flag("VECTOR", "MTE2", 100)._replace(end=100),
        Op("VECTOR", "VADD", 100, 200),
    ]
    trace = trace_of(tmp_path, ops, "begin-end")
    assert critical_path(trace).cycles == 1
    assert "1 circular wait" in " ".join(what_if(trace, [Speedup("MTE2", 2)]).caveats)


_PIPES = st.sampled_from(["SCALAR", "MTE2", "VECTOR", "ALL"])
_NAMES = st.sampled_from(["MOV", "SET_FLAG", "WAIT_FLAG", "BAR", "SET_CROSS_CORE", "WAIT_FLAG_DEV"])


@st.composite
def _any_op(draw):
    start, name, flag = draw(st.sampled_from([0, 1, 2, 3, 50, 51, 900])), draw(_NAMES), (draw(_PIPES),) * 2
    end = start + draw(st.sampled_from([0, 0, 1, 2, 48, 849]))
    rest = {
        "core": f"core0.{draw(st.sampled_from(['veccore0', 'cubecore0']))}",
        "pc": draw(st.integers(0, 4)),
    }
    return Op(draw(_PIPES), name, start, end, (*flag, 0) if "_" in name else None, **rest)


@given(st.lists(_any_op(), max_size=30), st.sampled_from(["begin-end", "releases"]))
def test_any_jumble_of_events_ends_and_accounts_for_its_span(tmp_path, ops, dialect):
    trace = trace_of(tmp_path, [Op("MTE2", "MOV", 1, 60), set_flag("MTE2", "VECTOR", 60), *ops], dialect)
    path = critical_path(trace)
    assert path.length + sum(path.pauses.values()) == path.span
    assert sum(lane.total for lane in path.lanes.values()) == path.length
    result = what_if(trace, [Speedup("MTE2", 2)])
    assert result.kind == "refused" or result.speedup >= 1 - 1e-9
    for event in range(len(trace.events)):
        chain = explain(trace, event)
        assert chain is None or chain.sentence.endswith(".")


def test_tasks_are_chained_through_placeholders(tmp_path):
    def task(tid, name, ts, dur):
        return {"ph": "X", "name": name, "pid": 1, "tid": tid, "ts": ts, "dur": dur}

    def edge(number, leaves, arrives):
        flow = {"cat": "machine-view-last-dep", "name": "dep", "pid": 1, "id": number}
        return [
            {**flow, "ph": ph, "tid": tid, "ts": ts}
            for ph, (tid, ts) in zip("sf", (leaves, arrives), strict=True)
        ]

    threads = {0: "Fake Core_0", 1: "AIC_1", 2: "AIV_2", 3: "AIV_3"}
    events = [
        {"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "Machine View"}},
        *(
            {"ph": "M", "name": "thread_name", "pid": 1, "tid": t, "args": {"name": n}}
            for t, n in threads.items()
        ),
        task(1, "0-0-1-1-1(matmul)", 0, 10),
        task(2, "0-0-2-1-1(cast)", 8, 4),
        task(0, "0-0-3-1-1(fake)", 12, 1),
        task(3, "0-0-4-1-1(add)", 15, 5),
        *edge(1, (1, 9.9999), (0, 12)),
        *edge(2, (2, 11.9999), (0, 12)),
        *edge(3, (0, 12.9999), (3, 15)),
    ]
    trace = write(tmp_path, events)
    path = critical_path(trace)
    assert path.by_opcode == {"matmul": 10_000_000, "add": 5_000_000}
    assert (path.pauses, path.matching) == ({"scheduling": 5_000_000}, Matching(links=2))
    assert what_if(trace, [Speedup("matmul", 2)]).kind == "refused"


def test_the_real_matrix_vector_product_is_bound_by_loads(corpus):
    trace = read(corpus / "camodel__hgemv-dump2trace" / "dump2trace_core0.json")
    path = critical_path(trace)
    assert path.matching == Matching(flags=56)
    assert path.by_pipe["MTE2"] == pytest.approx(6950, abs=10)
    assert "unexplained" not in path.pauses
    # MTE1 is busy for 4894 cycles, none of which can start before the scalar unit's 1738.
    faster = what_if(trace, [Speedup("MTE2", 100)])
    assert faster.next_bottleneck == "MTE1"
    assert faster.predicted > 4894 + 1738


def test_the_real_swimlane_has_a_longest_chain(corpus):
    trace = read(corpus / "swimlane__ffn-dense-small" / "ffn_dense.trace.json")
    path = critical_path(trace)
    assert (round(trace.in_unit(path.length), 1), round(trace.in_unit(path.span), 1)) == (87.3, 109.5)


def test_cancelling_stops_the_work(tmp_path):
    cancel = threading.Event()
    cancel.set()
    with pytest.raises(Cancelled):
        critical_path(trace_of(tmp_path, TWO_TILES), monitor=Monitor(cancel=cancel))


def test_results_for_a_cached_trace_need_no_graph(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "SMALLEST_CACHED_BYTES", 0)
    trace, changes = trace_of(tmp_path, TWO_TILES), [Speedup("MTE2", 2)]
    path, result = critical_path(trace), what_if(trace, changes)
    monkeypatch.setattr(dependencies, "build_graph", None)
    again = read(tmp_path / "trace.json")
    assert (critical_path(again).by_code, what_if(again, changes)) == (path.by_code, result)
    assert critical_path(again).on_lane(0).total == 2000
