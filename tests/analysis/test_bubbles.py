"""Worked by hand. tests/readers/test_against_reference.py checks random traces."""

import json

from npu_tui.analysis.bubbles import Bubble
from npu_tui.service.assess.measure import measure, measure_range
from tests.readers.opening import kernel_at
from tests.readers.traces import Span, dump2trace, simulator, write_trace

TWO_TILES = [
    Span("MTE2", 0, 40),
    Span("VECTOR", 39, 40, "MTE2"),
    Span("VECTOR", 40, 50),
    Span("MTE3", 50, 70),
    Span("MTE2", 65, 70),
    Span("VECTOR", 79, 80, "MTE3"),
    Span("VECTOR", 80, 90),
    Span("MTE3", 90, 100),
]


def kernel_of(tmp_path, spans, form=dump2trace):
    return kernel_at(write_trace(tmp_path / "t.json", form(spans)))


def test_each_bubble_has_a_phase_a_cause_and_a_wait(tmp_path):
    (core,) = measure(kernel_of(tmp_path, TWO_TILES)).cores
    assert core.largest == (
        Bubble(0, 40, "fill", "MTE2", "MTE2"),
        Bubble(50, 80, "inner", "MTE3", "MTE3"),
        Bubble(90, 100, "drain", "MTE3", None),
    )
    assert (core.bubble_pct, core.bubbles) == (80, {"MTE2": 45, "MTE3": 25, "idle": 10})


def test_a_range_inside_a_bubble_keeps_its_main_pipe_and_its_wait(tmp_path):
    ((core,), _) = measure_range(kernel_of(tmp_path, TWO_TILES).trace, (55, 60))
    assert (core.main_pipe, core.bubble_pct, core.waits, core.hidden_pct) == (
        "VECTOR",
        100,
        {"MTE3": 5},
        None,
    )


def test_a_range_beside_the_core_has_no_figures(tmp_path):
    assert measure_range(kernel_of(tmp_path, TWO_TILES).trace, (100, 200)) == ((), ())


def test_a_release_rounded_past_the_work_it_starts_still_counts(tmp_path):
    spans = [Span("MTE2", 0, 40), Span("VECTOR", 0, 41, "MTE2"), Span("VECTOR", 40, 50)]
    assert measure(kernel_of(tmp_path, spans, simulator)).cores[0].waits == {"MTE2": 40_000}


def test_a_core_that_only_copies_has_no_bubbles(tmp_path):
    (core,) = measure(kernel_of(tmp_path, [Span("MTE2", 0, 40)])).cores
    assert (core.main_pipe, core.bubble_pct, core.overlap_pct, core.waits) == (None, None, None, None)


def test_a_wait_for_another_core_counts_on_a_lane_that_is_no_pipe(tmp_path):
    def event(name, core, lane, start, length, detail=""):
        arguments = {"pc_addr": "0x10", "code": "", "detail": detail}
        return {
            "name": name,
            "ph": "X",
            "pid": core,
            "tid": lane,
            "ts": start,
            "dur": length,
            "args": arguments,
        }

    events = [
        event("MMAD", "core0.cubecore0", "CUBE", 0, 1),
        event("WAIT_FLAG_DEVI", "core0.cubecore0", "FLOWCTRL", 1, 8, "UIMM:0x1,"),
        event("MOV_OUT_TO_L1", "core0.cubecore0", "MTE2", 9, 1),
        event("MMAD", "core0.cubecore0", "CUBE", 10, 1),
    ]
    path = tmp_path / "trace.json"
    path.write_text(json.dumps({"profilingType": "op", "traceEvents": events}))
    (core,) = measure(kernel_at(path)).cores
    assert core.waits == {"another core": 9_000_000}
