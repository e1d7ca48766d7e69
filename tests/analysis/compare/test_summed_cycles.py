from npu_tui.service.compare.two_runs import compare

LOWEST_LEVEL = (
    "Op Name,Task Type,Task Start Time(us),Task Duration(us),Block Dim,aiv_time(us),aiv_total_cycles,"
    "aiv_mte2_ratio\nadd,AI_VECTOR_CORE,1000,2.5,0,0,33000,0.3\n"
)


def test_cycles_that_are_summed_over_cores_are_no_cores_time(tmp_path):
    (tmp_path / "op_summary.csv").write_text(LOWEST_LEVEL)
    changes = compare(tmp_path, tmp_path).pairs[0].changes
    assert [(each.busy_pct.base, each.time.base) for each in changes.pipes] == [(30, None)]
    assert not changes.cores
