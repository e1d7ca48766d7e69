import pytest

from npu_tui.model.errors import InputError
from tests.readers.opening import codes, kernel_at, write
from tests.readers.profiles import stamp_line, stamp_table


def intervals(kernel):
    trace = kernel.trace
    return [
        (core.name, trace.name_of(event), trace.in_unit(trace.events.end[event] - trace.events.start[event]))
        for core, lane in trace.lanes()
        if lane.role == "task"
        for event in range(lane.first, lane.stop)
    ]


@pytest.mark.parametrize(("soc", "lengths"), [("a2", (2, 10)), ("a5", (0.1, 0.5)), (None, (100, 500))])
@pytest.mark.parametrize("built_in", ["", stamp_line(0x30, 1200, 1000)])
def test_lines_read_alike_with_and_without_built_in_stamps(tmp_path, built_in, soc, lengths):
    lines = "[INFO] run\n" + stamp_line(11, 1100, 1000) + built_in + stamp_line(65577, 1600, 1000)
    kernel = kernel_at(write(tmp_path / "run.log", lines), soc=soc)
    assert intervals(kernel) == [("core 0", "entry > 11", lengths[0]), ("core 0", "11 > 65577", lengths[1])]
    assert codes(kernel) == ([] if soc else ["stamp_rate_unknown"])
    assert ("11 > TPIPE" in kernel.trace.names) == bool(built_in)


@pytest.mark.parametrize(
    ("heading", "cores", "warned"),
    [
        ("opType=A, DumpHead: AIV-{}, CoreType=AIV\n", ("AIV-0", "AIV-1"), []),
        ("", ("core 0", "core 1"), ["cores_inferred"]),
    ],
)
def test_cores_are_told_apart(tmp_path, heading, cores, warned):
    lines = "".join(heading.format(n) + stamp_line(70, 100) + stamp_line(71, 150 + 50 * n) for n in range(2))
    kernel = kernel_at(write(tmp_path / "out.txt", lines), soc="a2")
    assert (intervals(kernel), codes(kernel)) == (
        [(cores[0], "70 > 71", 1), (cores[1], "70 > 71", 2)],
        warned,
    )


def test_tables_keep_every_digit_of_the_counter(tmp_path):
    for core in (0, 1):
        stamps = (("TIME_STAMP_WRAP_FIRST", 2**60), (70, 2**60 + 1), (71, 2**60 + 2 + core))
        path = write(tmp_path / f"PARSER_1/dump_data/{core}/time_stamp_core_{core}.csv", stamp_table(*stamps))
    assert intervals(kernel_at(path)) == [("core 0", "70 > 71", 1), ("core 1", "70 > 71", 2)]


def test_one_stamp_is_no_interval(tmp_path):
    with pytest.raises(InputError, match="fewer than two"):
        kernel_at(write(tmp_path / "out.txt", stamp_line(70, 100)))


def test_a_garbled_line_is_counted(tmp_path):
    lines = stamp_line(70, 100) + stamp_line(71, 120)[:30] + "\n" + stamp_line(72, 150)
    kernel = kernel_at(write(tmp_path / "out.txt", lines), soc="a2")
    assert (intervals(kernel), codes(kernel)) == ([("core 0", "70 > 72", 1)], ["rows_skipped"])


def test_a_row_of_totals_is_no_stamp(tmp_path):
    with pytest.raises(InputError, match=r"line 4.*'Total' is not the id"):
        kernel_at(write(tmp_path / "t.csv", stamp_table((70, 1), (71, 2), ("Total", 3))))


@pytest.mark.parametrize("entries", [(1000, 1030), (1000, 1000)])
@pytest.mark.parametrize("named", [False, True])
def test_lines_of_cores_that_print_at_once_are_sorted_out(tmp_path, entries, named):
    lines = stamp_line(0, 1040, entries[0]) + stamp_line(0, 1050, entries[1])
    for stamp, counters in ((71001, (1100, 1630)), (71002, (5100, 6130))):
        for core, entry in enumerate(entries):
            lines += stamp_line(stamp, counters[core], entry)
            if named:
                lines += f"[DSL] coreType=AIC coreIndex={core} blockIdx={core} descId={stamp} entry={entry}\n"
    kernel = kernel_at(write(tmp_path / "run.log", lines))
    between = {core: length for core, name, length in intervals(kernel) if name == "71001 > 71002"}
    assert (sum(between.values()), len(intervals(kernel))) == (8500, 4)
    if named or entries[0] != entries[1]:
        assert sorted(between.values()) == [4000, 4500]
    assert set(between) == ({"AIC-0", "AIC-1"} if named else {"core 0", "core 1"})
    assert "rows_skipped" not in codes(kernel)
