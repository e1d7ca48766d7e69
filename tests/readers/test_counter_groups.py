"""One folder for each counter group of one program."""

import pytest

from npu_tui.service.runs.captures import open_captures
from tests.readers.opening import capture_at, kernel_at, write
from tests.readers.profiles import basic_row, block_row, table, task_row, task_table

COUNTERS = {
    "PipeUtilization": {"aiv_time(us)": 9, "aiv_mte2_ratio": 0.9, "aiv_scalar_ratio": 0.1},
    "L2Cache": {"aiv_time(us)": 9, "aiv_r0_read_cache_hit": 100, "aiv_r0_read_cache_miss_allocate": 300},
    "ResourceConflictRatio": {"aiv_time(us)": 9, "aiv_vec_bank_cflt_ratio": 0.2},
}


def write_run(folder, group, duration=10, launches=3, name="add", device=0):
    rows = [task_row(name, 50 * n, duration, Device_id=device, **COUNTERS[group]) for n in range(launches)]
    write(folder / f"PROF_00000{device}_1_A/mindstudio_profiler_output/op_summary.csv", task_table(rows))


@pytest.mark.parametrize(
    "folder", ["PROF_{group}_20261014_10101{n}", "{group}", "prof-{group}-run", "{group}/add"]
)
def test_the_groups_are_one_kernel_timed_by_the_run_of_the_pipes(tmp_path, folder):
    for n, group in enumerate(COUNTERS):
        write_run(tmp_path / folder.format(group=group, n=n), group, duration=10 + n / 2, launches=3 + n)
    capture = capture_at(tmp_path)
    (kernel,) = capture.kernels
    (side,) = kernel.counters.sides
    assert (capture.path, kernel.launches, kernel.duration_us) == (str(tmp_path), 3, 10)
    assert kernel.counters.sections == set(COUNTERS)
    assert side.share["MTE2"].tolist() == [0.9] * 3
    assert side.metrics["l2_requests"].tolist() == [400] * 3
    assert side.metrics["vec_bank_cflt_ratio"].tolist() == [0.2] * 3


@pytest.mark.parametrize("other", [{"name": "mul"}, {"duration": 20}])
def test_another_program_or_other_code_stays_apart(tmp_path, other):
    write_run(tmp_path / "PROF_PipeUtilization_20261014_101010", "PipeUtilization")
    write_run(tmp_path / "PROF_L2Cache_20261014_111111", "L2Cache", **other)
    assert len(open_captures(tmp_path)) == 2


@pytest.mark.parametrize("folder", ["{variant}_{group}", "{group}/{variant}", "{variant}/{group}"])
def test_folders_that_differ_in_more_than_the_group_stay_apart(tmp_path, folder):
    for variant, group in (("before", "PipeUtilization"), ("after", "L2Cache")):
        write_run(tmp_path / folder.format(variant=variant, group=group), group)
    assert len(open_captures(tmp_path)) == 2


def test_each_collection_and_each_device_in_a_folder_is_joined_by_itself(tmp_path):
    for time, duration in (("101010", 10), ("111111", 20)):
        for group in COUNTERS:
            for device in (0, 1):
                write_run(tmp_path / f"PROF_{group}_20261014_{time}", group, duration + device, device=device)
    captures = open_captures(tmp_path)
    assert [capture.kernels[0].duration_us for capture in captures] == [10, 11, 20, 21]
    assert len({capture.path for capture in captures}) == 4
    assert all(capture.kernels[0].counters.sections == set(COUNTERS) for capture in captures)


def test_kernel_profiles_are_joined_block_by_block(tmp_path):
    blocks = [block_row(block, "vector0", 9, mte2=8) for block in range(2)]
    ids = [{name: row[name] for name in ("block_id", "sub_block_id", "aiv_time(us)")} for row in blocks]
    hits = [row | COUNTERS["L2Cache"] | {"aiv_r0_read_cache_hit": n} for n, row in enumerate(ids)]
    for group, rows in (("PipeUtilization", blocks), ("L2Cache", hits)):
        write(tmp_path / group / "OPPROF_1_A/OpBasicInfo.csv", table([basic_row()]))
        write(tmp_path / group / f"OPPROF_1_A/{group}.csv", table(rows))
    (side,) = kernel_at(tmp_path).counters.sides
    assert ("MTE2" in side.share, side.metrics["l2_hits"].tolist()) == (True, [0, 1])
