import pytest

from npu_tui.model.progress import UNWATCHED
from npu_tui.render.kernel.glossary import explain_column
from npu_tui.service.runs.captures import open_captures


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("aic_cube_fops", "Not the work done"),
        ("aiv_time(us)", "Vector core. The row's own time"),
        ("aic_mac_ratio", "CUBE (matrix arithmetic) is busy"),
        ("fixpipe_exe_time(us)", "FIXP"),
        ("aic_l0a_write_bw(GB/s)", "enters L0A"),
        ("aiv_ub_read_bw_gm(GB/s)", "leaves UB"),
        ("aiv_main_mem_read_bw(GB/s)", "L2 hits are included"),
        ("L1_to_GM_datas(KB)(estimate)", "idle cube"),
        ("GM_to_UB_bw_usage_rate(%)", "one core's peak"),
        ("aiv_scalar_wait_id12_time(us)", "cross-core flag 12"),
        ("aiv_scalar_vector_stall_time(us)", "queue of VECTOR"),
        ("aic_read_far_victim", "victim"),
        ("aiv_simt_vf_ipc", "SIMT"),
        ("cube_utilization(%)", "not how busy"),
        ("Task Wait Time(us)", "gap before"),
        ("Block Num", "Logical blocks"),
        ("call count", "How many times"),
        ("Cycle间隔", "first row"),
        ("ai cube frequency(MHZ)", "1650"),
        ("hbm_total_MB", "total memory"),
        ("aicore_gm_bw_theoretical(GB/s)", "constant"),
    ],
)
def test_a_column_is_explained_with_its_trap(name, expected):
    assert expected in explain_column(name)


def test_an_unknown_column_gets_no_guess():
    assert [explain_column(name) for name in ("", "aic_", "my {column}")] == [""] * 3


@pytest.mark.parametrize("source", ["samples", "corpus"])
def test_every_column_of_every_capture_is_explained(source, request):
    captures = open_captures(request.getfixturevalue(source))
    tables = [
        table for capture in captures for each in (capture, *capture.kernels[:1]) for table in each.tables
    ]
    names = {name for table in tables for name in table.load(UNWATCHED).columns}
    assert len(names) > 100
    assert [name for name in names if not explain_column(name)] == []
