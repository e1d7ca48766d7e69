"""What the stand-in profilers write: the synthetic samples, in each profiler's layout."""

import csv
import json
import os
import re
import shutil
import struct
import time

GROUPS = (
    "PipeUtilization", "ArithmeticUtilization", "Memory", "MemoryL0", "MemoryUB", "L2Cache",
    "ResourceConflictRatio",
)  # fmt: skip
MANIFEST = (
    "func,status,source_cpp,symbol,demangled,app,kernel_lib,case_dir,build_dir,collect_dir,export_dir,export_src,"
    "artifact_count,trace_json,visualize_data_bin,core_trace_count,instr_csv_count,duration_sec,message"
)


def _records(sample):
    """With this process's id, so that no two runs are the same data."""
    records = [json.loads(line) for line in (sample / "summary.jsonl").read_text().splitlines()]
    records[-1]["Pid"] = os.getpid()
    if "STAND_IN_US" in os.environ:
        records[-1]["Task Duration(us)"] = float(os.environ["STAND_IN_US"])
    return records


def kernel_name(sample):
    return _records(sample)[-1]["Op Name"]


def board(sample, capture, metrics, launches, all_na, name):
    info = _records(sample)[-1] | {"Op Name": name}
    names = ["Op Name", "Op Type", "Task Duration(us)", "Block Dim", "Mix Block Dim", "Device Id", "Pid"]
    shutil.copy(sample / "SYNTHETIC", capture)
    for launch in range(launches):
        folder = capture / info["Op Name"] / str(launch) if launches > 1 else capture
        folder.mkdir(parents=True, exist_ok=True)
        suffix = f"_{time.time_ns() // 100}.csv" if launches > 1 else ".csv"
        basic = [names, [str(info[name]) for name in names]]
        (folder / f"OpBasicInfo{suffix}").write_text("".join(",".join(row) + ",\n" for row in basic))
        for group in (group for group in GROUPS if group.lower() in metrics):
            header, *rows = (line.split(",") for line in (sample / f"{group}.csv").read_text().splitlines())
            rows = [row[:2] + ["NA"] * (len(row) - 2) if all_na else row for row in rows]
            (folder / f"{group}{suffix}").write_text(
                "".join(",".join(row) + ",\n" for row in (header, *rows))
            )
        if metrics & {"pipetimeline", "instrtimeline", "timelinedetail"} and not all_na:
            (folder / "trace.json").write_text(
                re.sub('"group', '"core', (sample / "PipeTrace.json").read_text())
            )


def simulator(samples, capture):
    shutil.copytree(next((samples / "simulator-add").glob("OPPROF_*")), capture, dirs_exist_ok=True)


def report(sample, path, sections):
    records = [record for record in _records(sample) if record["category"] in (*sections, "OpInfoSummary")]
    files = {"summary.jsonl": "".join(json.dumps(record) + "\n" for record in records).encode()}
    names = ["PipeTrace.json" if section == "Pipeline" else f"{section}.csv" for section in sections]
    files |= {name: (sample / name).read_bytes() for name in (*names, "HardwareInfo.jsonl", "SYNTHETIC")}
    offset, table = 36 + 160 * len(files), b""
    for name, content in files.items():
        kind = {"json": 2, "jsonl": 3, "csv": 4}.get(name.rpartition(".")[2], 6)
        table += struct.pack("<8s128sHHIQQ", b"npu-rep", name.encode(), kind, 0, 0, len(content), offset)
        offset += len(content)
    head = struct.pack("<8sIHHIIIQ", b"npu-rep", 0x10000, 1, 36, len(files), 160, 0, offset)
    path.write_bytes(head + table + b"".join(files.values()))


def application(folder, group, launches):
    """A launch is its task's name, its binary's name, its time and its blocks."""
    columns = {
        "PipeUtilization": {
            "aiv_vec_time(us)": 4,
            "aiv_vec_ratio": 0.4,
            "aiv_mte2_time(us)": 9,
            "aiv_mte2_ratio": 0.9,
            "aiv_scalar_ratio": 0.1,
        },
        "Memory": {"aiv_main_mem_read_bw(GB/s)": 20, "aiv_main_mem_write_bw(GB/s)": 10},
    }[group]
    counters = {"aiv_time(us)": 10, "aiv_total_cycles": 144000, **columns}
    target = folder / f"PROF_000001_{time.time_ns() // 100}_ABCDEFGHIJKLMNOP" / "mindstudio_profiler_output"
    target.mkdir(parents=True)
    with (target / f"op_summary_{time.strftime('%Y%m%d%H%M%S')}.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        names = ["Op Name", "OP Type", "Task Type", "Task Start Time(us)", "Task Duration(us)", "Block Dim"]
        writer.writerow([*names, "Input Shapes", *counters])
        for index, (name, _, duration_us, blocks) in enumerate(launches):
            start = f"{int(time.time() * 1e6) + 1000 * index}.000\t"
            operator = name.rpartition("_")[2] if name.startswith("aclnn") else name
            task = [name, operator, "AI_VECTOR_CORE", start, duration_us, blocks]
            writer.writerow([*task, '"8,64"', *counters.values()])


def raw_application(folder):
    data = folder / "PROF_000001_20260101120000000_ABCDEFGHIJKLMNOP" / "device_0" / "data"
    data.mkdir(parents=True)
    (data / "stars_soc.data.0.slice_0").write_bytes(bytes(64))
    (data.parent / "sample.json").write_text("{}")


def npusim(folder):
    target = folder / "npusim_20260101120000_app" / "report" / "results" / "kernel_0_reports" / "core_0"
    target.mkdir(parents=True)
    events = [
        {"ph": "M", "name": "process_name", "pid": 3, "tid": "", "args": {"name": "AIV0_MTE3 (mte3_instr)"}},
        {
            "ph": "X",
            "name": "MOV_UB_TO_OUT",
            "pid": 3,
            "tid": "MTE3_SLOT00",
            "ts": 4.0,
            "dur": 2.0,
            "args": {},
        },
    ]
    (target / "trace_core0.json").write_text(json.dumps({"traceEvents": events, "displayTimeUnit": "ns"}))


def pypto(samples, folder, names):
    """A kernel whose name starts with `bad` fails to build."""
    root, rows = folder / "kernel_insight_all_funcs_20260101_120000", []
    for name in names:
        collected = root / "funcs" / name / "collect"
        capture = collected / "out" / "OPPROF_20260101120000_ABCDEFGHIJKLMNOP"
        collected.mkdir(parents=True)
        if name.startswith("bad"):
            rows.append({"func": name, "status": "failed", "message": "cmake failed"})
            continue
        simulator(samples, capture)
        files = {"trace_json": "trace.json", "visualize_data_bin": "visualize_data.bin"}
        rows.append({"func": name, "status": "exported", "collect_dir": collected, "export_dir": capture})
        rows[-1] |= {column: capture / "simulator" / file for column, file in files.items()}
    with (root / "manifest_export.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, MANIFEST.split(","))
        writer.writeheader()
        writer.writerows(rows)
    print(f"RUN_ROOT {root}")
    return 2 if any(row["status"] != "exported" for row in rows) else 0
