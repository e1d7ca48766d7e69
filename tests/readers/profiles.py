"""Tiny profiler outputs: tables, summaries, containers and visualize_data.bin."""

import gzip
import io
import json
import sqlite3
import struct
import tarfile
import tempfile
import zipfile
from contextlib import closing

from tests.readers.opening import write
from tests.readers.traces import event, thread

STAMP = "_20260101120000123"
EPOCH_US = 1_784_177_144_514_943


def table(rows, missing="NA", end=","):
    """The columns of all rows, in order; every line ends as msopprof's do."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, *([str(row.get(name, missing)) for name in names] for row in rows)]
    return "".join(",".join(line) + end + "\n" for line in lines)


def basic_row(name="add", kind="vector", duration=10, **more):
    row = {"Op Name": name, "Op Type": kind, "Task Duration(us)": duration, "Block Dim": 2}
    return row | {"Mix Block Dim": "NA", "Device Id": 0, "Current Freq": 1800, "Rated Freq": 1800} | more


def block_row(block, sub, time, over=None, **pipe_us):
    """`over`: the time that ratios are divided by, if not the row's own."""
    side = "aic" if sub.startswith("cube") else "aiv"
    row = {"block_id": block, "sub_block_id": sub, f"{side}_time(us)": time}
    row[f"{side}_total_cycles"] = round(time * 1800)
    for pipe, us in pipe_us.items():
        row |= {f"{side}_{pipe}_time(us)": us, f"{side}_{pipe}_ratio": round(us / (over or time or 1), 6)}
    return row


ADD_ROWS = [
    block_row(0, "vector0", 8, vec=2, mte2=6, scalar=1),
    block_row(1, "vector0", 2, vec=1, mte2=1, scalar=1),
]
"""Pooled: MTE2 70%, VECTOR 30%, SCALAR 20%."""


def write_launch(folder, stamp="", rows=ADD_ROWS, **basics):
    write(folder / f"OpBasicInfo{stamp}.csv", table([basic_row(**basics)]))
    write(folder / f"PipeUtilization{stamp}.csv", table(rows))
    return folder


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def summary(*sections, **basics):
    return jsonl(*sections, {"category": "OpInfoSummary", **basic_row(**basics)})


def summary_database(sections):
    """As npu-compute copies its CSVs: names in lower case, units in a table of their own, NULL for NA."""
    with tempfile.NamedTemporaryFile() as file, closing(sqlite3.connect(file.name)) as database:
        database.execute("CREATE TABLE FieldUnitMap (field_name TEXT, unit TEXT)")
        for section, rows in sections.items():
            titles = [title.removesuffix(")").partition("(") for title in rows[0]]
            units = [(name.lower(), unit) for name, _, unit in titles]
            database.executemany(
                "INSERT INTO FieldUnitMap VALUES (?, ?)", [each for each in units if each[1]]
            )
            database.execute(f"CREATE TABLE {section} ({', '.join(name for name, _ in units)})")
            marks = ", ".join("?" * len(units))
            database.executemany(
                f"INSERT INTO {section} VALUES ({marks})", [list(row.values()) for row in rows]
            )
        database.commit()
        return file.read()


def swimlane_records(records):
    metadata = {"clock_freq_hz": 50_000_000, "num_cores": 3, "core_types": ["aic", "aiv", "aiv"]}
    return json.dumps({"chip_swimlane_level": 1, "metadata": metadata, "aicore_tasks": records})


def task_row(name, start_us, duration, kind="AI_VECTOR_CORE", **more):
    start = f"{EPOCH_US + int(start_us)}.{round(start_us % 1 * 1000):03}\t"
    row = {"Device_id": 0, "Task ID": 1, "Stream ID": 2, "Op Name": name, "OP Type": "Op", "Task Type": kind}
    return row | {"Task Start Time(us)": start, "Task Duration(us)": duration, "Block Dim": 8} | more


def task_table(rows, renamed=None):
    rows = [{(renamed or {}).get(name, name): value for name, value in row.items()} for row in rows]
    return table(rows, missing="N/A", end="")


def stamp_line(identifier, counter, entry=None):
    ending = "." if entry is None else f", entry is {entry}."
    return f"descId is {identifier}, rsv is 0, timeStamp is {counter}, pcPtr is 4096{ending}\n"


def stamp_table(*stamps):
    rows = "".join(f"{name},{counter},{counter},4096\n" for name, counter in stamps)
    return "\ufeff打点标识,Cycle,Cycle间隔,PC指针\n" + rows


_ENTRIES = {160: ("<8s128sHHIQQ", 1, 4), 164: ("<8s128sIIIQQ", 6, 1), "rep": ("<8s128sHHIQQ", None, 1)}


def container(members, form=160):
    """`members` is (name, content) pairs, or a dict; a content that is one itself is nested."""
    layout, nested, plain = _ENTRIES[form]
    members = list(members.items()) if isinstance(members, dict) else members
    first = 36 + len(members) * struct.calcsize(layout)
    magic, entries, payloads = b"rep-file" if form == "rep" else b"npu-rep", b"", b""
    for name, content in members:
        kind = nested if isinstance(content, dict) else plain
        content = container(content, form) if isinstance(content, dict) else content
        content = content.encode() if isinstance(content, str) else content
        entries += struct.pack(layout, magic, name.encode(), kind, 0, 0, len(content), first + len(payloads))
        payloads += content
    total = first + len(payloads)
    if form == "rep":
        return struct.pack("<8sIIIQQ", b"cann-rep", 1, len(members), 36, total, first) + entries + payloads
    return struct.pack("<8sIHHIIIQ", magic, 0x10000, 1, 36, len(members), form, 0, total) + entries + payloads


def packed(files, suffix):
    """A `zip`, `tar` or `tar.gz` of names and contents."""
    contents = {name: each.encode() if isinstance(each, str) else each for name, each in files.items()}
    archive = io.BytesIO()
    if suffix == "zip":
        with zipfile.ZipFile(archive, "w") as zipped:
            for name, content in contents.items():
                zipped.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        return archive.getvalue()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, content in contents.items():
            header = tarfile.TarInfo(name)
            header.size = len(content)
            tar.addfile(header, io.BytesIO(content))
    return gzip.compress(archive.getvalue(), mtime=0) if suffix == "tar.gz" else archive.getvalue()


def bin_block(kind, payload, path=None):
    content = (payload if isinstance(payload, str) else json.dumps(payload)).encode()
    padding = -len(content) % 4
    header = struct.pack("<QBBBB", len(content) + padding, kind, padding, 0x5A, 0x5A)
    return header + (path.encode().ljust(4096, b"\0") if path else b"") + content + bytes(padding)


def counter_blocks():
    """Types 5, 6, 8 and 9 of a one-block vector kernel: VECTOR 25%, MTE2 75%, 8 us at 2 GB/s."""
    durations = {"head_name": ["Block ID", "Core Type", "Duration (us)"], "row": [{"value": ["0", "v", "8"]}]}
    launch = {"name": "add", "soc": "Ascend910B4", "op_type": "vector", "block_dim": "1", "duration": 10.5}
    load = {"block_id": 0, "block_type": "vector", "name": "Vector All Active", "unit": 3, "value": 25}
    pipes = {
        "table_name": "Pipe",
        "header_name": ["", "instructions", "cycle", "wait cycles", "active rate(%)"],
        "row": [{"name": "MTE2", "value": ["4", "9900", "NA", "75"]}],
    }
    memory = {
        "table_name": "UB",
        "header_name": ["", "throughput(GB/s)"],
        "row": [{"name": "UB Read HBM", "value": ["2"]}],
    }
    return [
        bin_block(5, launch | {"mix_block_dim": "", "block_detail": durations}),
        bin_block(6, {"subblock_detail": [load]}),
        bin_block(8, {"core_memory_map": [{"core_no": 0, "Vector": {"total_cycles": "13200"}}]}),
        bin_block(9, {"table_per_block": [{"block_id": 0, "table_detail": [pipes, memory]}]}),
    ]


def code_blocks():
    """Types 1, 3, 4, 13 and 15."""
    cores = ["core0.veccore0", "core0.veccore1"]
    measured = {"Instructions Executed": [3, -1], "Cycles": [90, -1]}
    instruction = {
        "Address": "0x10",
        "Source": "VADD Dtype:F16",
        "Pipe": "VEC",
        "AscendC Inner Code": "k.cpp:7",
    }
    roofline = {"bw_name": "GM", "bw": "2", "computility": 10, "point": [0.5, 0.25]}
    return [
        bin_block(1, "int main() {}\n", "/src/k.cpp"),
        bin_block(3, {"Cores": cores, "Files": [{"Source": "k.cpp", "Lines": [{"Line": 7, **measured}]}]}),
        bin_block(4, {"Cores": cores, "Instructions": [instruction | measured]}),
        bin_block(13, {"multiple_rooflines": [{"title": "Memory", "rooflines": [roofline]}]}),
        bin_block(15, {"top_stall_reason_table": {"IBuf_Empty": 30, "Nop_Cycles": 0, "Others": 10}}),
    ]


INSTRUCTIONS = (
    "instr,addr,pipe,call_count,cycles,running_time(us),detail\n"
    'VADD,4096,VECTOR,64,6400,3.2,"XD:X1,Dtype:F16,"\n'
    'WAIT_FLAG,0x1004,MTE3,1,900,0,"PIPE:VEC,"\n'
)
LINES = "code,call_count,cycles,running_time(us)\n/src/a,b/k.cpp:7,64,6400,3.2\n"

CLUSTER_HEADER = "Step,Type,Index,Computing,Communication(Not Overlapped),Overlapped,Communication,Free\n"


def cluster_table(compute_us, steps=(4,), stages=("(0, 1)",)):
    """By rank. Each step takes 100 us, 5 of them idle."""
    lines = [CLUSTER_HEADER]
    for step in steps:
        lines += [f"{step},rank,{rank},{us},{95 - us},0,{95 - us},5\n" for rank, us in compute_us.items()]
        lines += [f'{step},stage,"{ranks}",90,45,0,45,5\n' for ranks in stages]
    return "".join(lines)


STALL_COLUMNS = (
    "ibuf_empty, nop_cycles, scoreboard_not_ready, register_bank_conflict, resource_conflict, "
    "warp_level_sync, divergence_stack_spill, others"
)
PC_SAMPLES = [(0x10, 5, 0, 40, 0, 0, 0, 0, 0), (0x18, 0, 0, 30, 0, 0, 5, 0, 0), (0x20, 20, *[0] * 7)]
"""The address, and then `STALL_COLUMNS`."""


def sampled_database(rows):
    with tempfile.NamedTemporaryFile() as file, closing(sqlite3.connect(file.name)) as database:
        database.execute(f"CREATE TABLE PcSampling (address INTEGER PRIMARY KEY, {STALL_COLUMNS})")
        database.executemany(f"INSERT INTO PcSampling VALUES ({', '.join('?' * 9)})", rows)
        database.commit()
        return file.read()


def throughput_events(samples, name="GM_TO_UB"):
    """Each sample is a time in us and a rate in MB/s."""
    counter = {"ph": "C", "name": name, "pid": "MTE Throughput", "tid": 0}
    return [counter | {"ts": ts, "args": {"throughput(MB/s)": rate}} for ts, rate in samples]


def cleaned_events(core="core0.cubecore0"):
    """Loads work for 3 us, on two lanes."""
    lanes = [
        ("MTE2", "MTE2 (load GM->UB)", 1, 2),
        ("MTE2#1", "MTE2 (load GM->UB) #1", 2, 2),
        ("CUBE", "CUBE (matmul)", 4, 5),
        ("FIXP", "FIXP", 9, 1),
        ("FIXP#1", "FIXP #1", 9.5, 1),
    ]
    names = [thread(core, tid, name) for tid, name, _, _ in lanes]
    return names + [event(core, tid, "OP", ts, dur) for tid, _, ts, dur in lanes]
