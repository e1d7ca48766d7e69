import pytest

from npu_tui.service.assess.measure import measure
from tests.readers.opening import codes, kernel_at
from tests.readers.profiles import block_row, write_launch
from tests.readers.traces import Span, busy_bits, dump2trace, write_trace


def test_counters_pool_the_working_cores_and_mark_an_idle_side(tmp_path):
    rows = [
        block_row(n, "vector0", time, mte2=us) for n, (time, us) in enumerate(((90, 81), (10, 1), (8, 0)))
    ]
    rows.append(block_row(0, "cube0", 4, scalar=4))
    cube, vector = measure(kernel_at(write_launch(tmp_path, rows=rows, duration=100))).loads
    assert (cube.idle, vector.idle, vector.working.tolist()) == (True, False, [True, True, False])
    assert (vector.busy_pct, vector.longest) == ({"MTE2": pytest.approx(82)}, 90)


def test_many_short_blocks_are_not_an_idle_side(tmp_path):
    (load,) = measure(kernel_at(write_launch(tmp_path, duration=1000))).loads
    assert not load.idle


def test_a_trace_pools_busy_time_over_spans(tmp_path):
    cores = [[Span("MTE2", 0, 60), Span("VECTOR", 60, 80)], [Span("VECTOR", 0, 20)], [Span("SCALAR", 0, 5)]]
    events = [each for n, spans in enumerate(cores) for each in dump2trace(spans, f"core{n}_veccore0")]
    stats = measure(kernel_at(write_trace(tmp_path / "t.json", events)))
    assert stats.loads[0].busy_pct == pytest.approx({"MTE2": 60, "VECTOR": 40, "SCALAR": 0})
    assert (len(stats.working_cores), stats.leading_core.name) == (2, "core0_veccore0")


@pytest.mark.parametrize(
    ("span_ns", "disagrees"), [(7400, True), (7600, False), (12400, False), (12600, True)]
)
def test_a_span_far_from_the_duration_is_a_warning(tmp_path, span_ns, disagrees):
    write_trace(tmp_path / "PipeTrace.json", busy_bits([Span("MTE2", 0, span_ns)]))
    stats = measure(kernel_at(write_launch(tmp_path, duration=10)))
    assert (stats.trace_mismatch, codes(stats)) == (disagrees, ["trace_mismatch"] * disagrees)
