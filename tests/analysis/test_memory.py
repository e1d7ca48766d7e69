import numpy as np
from msgspec.structs import replace
from pytest import approx

from npu_tui.analysis.memory import memory_use
from npu_tui.analysis.roofline import rooflines
from npu_tui.model.capture import Kernel, RooflinePoint
from npu_tui.model.chips import find_chip
from npu_tui.model.counters import Counters, SideCounters
from npu_tui.model.tensors import parse_tensors
from npu_tui.service.runs.captures import open_captures

PER_US = 2**30 / 1e6
"""Bytes in a microsecond at 1 GB/s."""


def side(name, time_us, share=(), traffic=(), **metrics):
    def columns(values):
        return {key: np.array(column, float) for key, column in dict(values).items()}

    time = np.array(time_us, float)
    return SideCounters(
        side=name,
        labels=(),
        time_us=time,
        cycles=time * 1800,
        share=columns(share),
        traffic=columns(traffic),
        metrics=columns(metrics),
    )


def kernel(*sides, soc="910B3", rows_are="blocks", duration_us=100.0, distrust=None, **fields):
    counters = Counters(rows_are=rows_are, sides=sides, sections=frozenset(), distrust=distrust)
    return Kernel(
        name="k", chip=find_chip(soc), durations_us=np.array([duration_us]), counters=counters, **fields
    )


def loading(**metrics):
    """Two cores that load at 50 GB/s with MTE2 busy half the time, and one that has no work."""
    moved = [5000 * PER_US, 5000 * PER_US, 0]
    return side("vector", [100, 100, 2], {"MTE2": [0.5, 0.5, 0]}, {"GM>UB": moved}, **metrics)


def test_a_core_edge_is_set_against_the_peak_of_one_core():
    edge = memory_use(kernel(loading())).edge("GM>UB")
    assert (edge.bytes, edge.gbps, edge.active_gbps) == approx((10_000 * PER_US, 50, 100))
    assert (edge.peak_pct, edge.active_peak_pct) == approx((5000 / 214.11, 10_000 / 214.11))
    assert edge.peak_certain and not edge.estimated


def test_core_traffic_counts_against_l2_and_never_against_gm():
    use = memory_use(kernel(loading()))
    assert use.gm is None and use.edge("GM>L2") is None
    assert use.l2.peak_pct == approx(100 * 100 * 2**30 / 7.78e12)


def test_gm_traffic_is_estimated_from_pooled_misses():
    hits, requests = [100, 60, 0], [100, 300, 9]
    use = memory_use(
        kernel(loading(l2_read_hits=hits, l2_read_requests=requests, l2_hits=hits, l2_requests=requests))
    )
    assert use.l2_hit_pct == approx(40)
    assert use.gm.gbps == approx(60)
    assert use.gm.estimated and not use.gm.peak_certain


def test_reads_and_writes_reach_gm_by_their_own_share_of_misses():
    counts = {"l2_read_hits": [3], "l2_read_requests": [4], "l2_hits": [4], "l2_requests": [6]}
    use = memory_use(kernel(side("vector", [100], (), {"GM>CORE": [100], "CORE>GM": [60]}, **counts)))
    assert (use.edge("GM>L2").bytes, use.edge("L2>GM").bytes) == (25, 30)


def test_a_borrowed_or_beaten_peak_is_not_certain():
    assert not memory_use(kernel(loading(), soc="a2")).edge("GM>UB").peak_certain
    too_fast = side("vector", [1], (), {"GM>UB": [300 * PER_US]})
    assert not memory_use(kernel(too_fast)).edge("GM>UB").peak_certain
    assert memory_use(kernel(loading(), soc="310p")).edge("GM>UB").peak_pct is None


def test_an_idle_side_adds_nothing():
    use = memory_use(kernel(side("cube", [1], (), {"GM>L1": [999]}), loading()))
    assert use.edge("GM>L1") is None
    assert [each.side for each in use.sides] == ["vector"]


def test_a_nearly_idle_pipe_has_no_rate_while_busy():
    use = memory_use(kernel(side("vector", [100], {"MTE3": [0.0001]}, {"UB>GM": [2048]})))
    assert use.edge("UB>GM").active_gbps is None


def test_launches_give_medians_and_the_rate_of_one_core():
    # 80 blocks on 40 cores: two waves in 10 us, which is 400 us of core time.
    launches = side("vector", [10] * 3, (), {"GM>UB": np.array([7000, 8000, 90_000]) * PER_US})
    edge = memory_use(kernel(launches, rows_are="launches", duration_us=11.0, blocks=80)).edge("GM>UB")
    assert (edge.bytes, edge.gbps) == approx((8000 * PER_US, 20))


def test_copy_size_conflicts_and_mix_pool_the_working_cores():
    rows = loading(
        mte2_instructions=[10, 30, 2],
        vec_stu_cflt_ratio=[0.02, 0.04, 0.9],
        vec_ldu_cflt_ratio=[0.01, 0.01, 0],
        vec_fp32_ratio=[0.2, 0.4, 0],
    )
    use = memory_use(kernel(rows)).side("vector")
    assert use.copy_bytes == approx({"MTE2": 250 * PER_US})
    assert use.conflict_pct == approx(4)
    assert use.mix_pct == approx({"vector fp32": 30})


def test_distrusted_or_unrelated_counters_give_nothing():
    assert memory_use(kernel(loading(), distrust="too long")) is None
    assert memory_use(kernel(side("vector", [5], {"MTE2": [0.5]}))) is None


def roofs(subject):
    return rooflines(subject, memory_use(subject))


def test_a_cube_roofline_comes_from_real_operations_and_all_the_chips_cores():
    rows = side("cube", [100], (), {"GM>L1": [1e6]}, cube_ops=[1e10], cube_fops=[5], cube_fp_instr_number=[9])
    (line,) = roofs(kernel(rows)).lines
    assert (line.intensity, line.ops, line.peak_ops) == approx((1e4, 1e14, 8192 * 1.8e9 * 20))
    assert (line.limit, line.peak_certain, line.ops_are_upper_estimate) == ("compute", True, False)
    assert line.roof_pct == approx(100 / 2.94912)
    assert not roofs(kernel(rows, soc="a2")).lines[0].peak_certain


def test_a_vector_roofline_is_an_upper_estimate_under_the_width_of_its_mix():
    rows = loading(vec_fops=[1e6, 1e6, 0], vec_fp32_ratio=[0.3] * 3, vec_misc_ratio=[0.1] * 3)
    (line,) = roofs(kernel(rows)).lines
    assert line.peak_ops == approx(56 * 1.8e9 * 40)
    assert line.ops_are_upper_estimate and line.limit == "memory"


def test_the_profilers_rooflines_come_first_and_empty_ones_are_dropped():
    points = tuple(RooflinePoint(title, 10, 100, 2, ops) for title, ops in (("a", 5), ("b", 15), ("c", 0)))
    found = roofs(replace(kernel(loading(vec_fops=[1, 1, 1])), rooflines=points))
    assert found.source == "profiler"
    assert [(line.title, line.roof_pct) for line in found.lines] == [("b", 75), ("a", 25)]


def test_bytes_from_an_applications_bandwidths_are_estimates():
    use = memory_use(kernel(replace(loading(), traffic_uncertain=True)))
    assert use.edge("GM>UB").estimated and not (use.edge("GM>UB").peak_certain or use.l2.peak_certain)


def test_no_roofline_says_why():
    assert "--tensors" in roofs(kernel(loading())).missing
    attention = replace(kernel(loading()), operator="FlashAttention", tensors=parse_tensors("8:fp16->8:fp16"))
    assert "operations are not known" in roofs(attention).missing
    assert "peaks" in roofs(kernel(loading(vec_fops=[1, 1, 1]), soc="310p")).missing


def test_a_real_gemv_reads_its_matrix_once(corpus):
    use = memory_use(open_captures(corpus / "opprof__gemv-fp32-colmajor")[0].kernels[0])
    # 16 cores load 16927.125 KB each.
    assert use.edge("GM>UB").bytes == approx(16 * 16927.125 * 1024, rel=0.01)
    assert use.side("cube") is None


def test_vector_blocks_count_only_for_a_mix_kernel():
    def gbps(kind):
        launches = replace(side("vector", [10], (), {"GM>UB": [400 * PER_US]}), cycles=np.array([np.nan]))
        subject = kernel(
            launches, rows_are="launches", duration_us=11.0, kind=kind, blocks=10, vector_blocks=20
        )
        return memory_use(subject).edge("GM>UB").gbps

    assert (gbps("vector"), gbps("mix")) == approx((4, 2))


def test_a_core_without_a_hit_rate_is_not_taken_to_miss():
    assert memory_use(kernel(loading(l2_hits=[0.8, np.nan, 0], l2_requests=[1] * 3))).l2_hit_pct == approx(80)


def test_l2_counts_of_whole_blocks_give_no_rate_for_a_side(corpus):
    use = memory_use(open_captures(corpus / "opprof__msinsight-bin-mix")[0].kernels[0])
    assert use.l2_hit_pct == approx(93.45, abs=0.01)
    assert [each.l2_hit_pct for each in use.sides] == [None, None]
