import struct

import pytest

from npu_tui.collect.merge import merge_launches, merge_summaries
from npu_tui.model.errors import CollectionError


def tree(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return root


def contents(root):
    return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def block(kind, payload):
    return struct.pack("<QBBBB", len(payload), kind, 0, 0x5A, 0x5A) + bytes(4096 * (kind == 1)) + payload


def test_a_launch_gains_what_it_lacks_and_keeps_what_it_has(tmp_path):
    first = {
        "k/0/OpBasicInfo_20260101120000001.csv": b"first",
        "k/0/trace.json": b"pipes",
        "k/0/visualize_data.bin": block(5, b"mine"),
    }
    other = {
        "k/0/OpBasicInfo_20260101120000999.csv": b"second",
        "k/0/L2Cache_20260101120000999.csv": b"l2",
        "k/0/trace.json": b"instructions",
        "k/0/dump/raw": b"",
        "k/0/visualize_data.bin": block(5, b"them")
        + block(1, b"code")
        + block(2, b"time")
        + block(13, b"roof"),
    }
    merge_launches(tree(tmp_path / "1", first), tree(tmp_path / "2", other), ("InstrTimeline",))
    assert contents(tmp_path / "1") == first | {
        "k/0/L2Cache_20260101120000999.csv": b"l2",
        "k/0/trace.InstrTimeline.json": b"instructions",
        "k/0/visualize_data.bin": block(5, b"mine") + block(1, b"code") + block(13, b"roof"),
    }


def test_a_run_of_other_launches_is_not_mixed_in(tmp_path):
    first = tree(tmp_path / "1", {"add/0/OpBasicInfo.csv": b""})
    other = tree(tmp_path / "2", {"mul/0/OpBasicInfo.csv": b"", "mul/0/trace.json": b""})
    with pytest.raises(CollectionError, match="other launches"):
        merge_launches(first, other, ("PipeTimeline",))


def test_tasks_are_joined_by_name_and_order_and_one_without_a_partner_gets_nothing(tmp_path):
    first = tree(tmp_path / "1", {"out/op_summary_1.csv": b"Op Name,us,a\nAdd,1,a1\nMul,2,a2\nAdd,3,a3\n"})
    other = tree(tmp_path / "2", {"out/op_summary_2.csv": b"Op Name,us,b\nAdd,7,b1\nAdd,8,b3\n"})
    (warning,) = merge_summaries(first, other, ("Memory",))
    lines = (first / "out/op_summary_1.csv").read_text().splitlines()
    assert lines == ["Op Name,us,a,b", "Add,1,a1,b1", "Mul,2,a2,N/A", "Add,3,a3,b3"]
    assert (warning.code, warning.count) == ("runs_differ", 1)
