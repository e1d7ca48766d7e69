"""Tiny invented captures: on disk in the application profiler's format, and in memory."""

from pathlib import Path

import numpy as np

from npu_tui.model.capture import Capture, Kernel, Tensor

HEADER = (
    "Device_id,Model ID,Task ID,Stream ID,Op Name,OP Type,Task Type,Task Start Time(us),Task Duration(us),"
    "Task Wait Time(us),Block Dim,Input Shapes,Input Data Types,Input Formats,Output Shapes,"
    "Output Data Types,Output Formats"
)


def write_profile(folder: Path, *, stamp: str = "20260101120000", **durations_us: list[float]) -> Path:
    """Each keyword is a kernel. Returns the CSV file."""
    rows, start = [HEADER], 1000.0
    for name, durations in durations_us.items():
        for duration in durations:
            rows.append(
                f"0,1,{len(rows)},2,{name},Add,AI_VECTOR_CORE,{start},{duration},0,8,64,FLOAT,ND,64,FLOAT,ND"
            )
            start += duration + 1
    file = folder / f"PROF_000001_{stamp}000_A" / "mindstudio_profiler_output" / f"op_summary_{stamp}.csv"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("\n".join(rows) + "\n")
    return file


def kernel(*durations_us: float, name: str = "add", shape: str | None = None, **fields) -> Kernel:
    return Kernel(
        name=name,
        tensors=(Tensor("input", shape, "FLOAT", "ND"),) if shape else (),
        launches=len(durations_us),
        durations_us=np.array(durations_us, float),
        **{"timing": "kernel profile", **fields},
    )


def capture(*kernels: Kernel, path: str = "/runs/OPPROF_20260101120000_A", **fields) -> Capture:
    return Capture(path=path, producer="msprof op", kernels=kernels, **fields)


def tree(folder: Path) -> dict[str, bytes]:
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
