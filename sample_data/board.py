"""Writes a run as a profile taken on board: an unpacked npu-compute report, or an `msprof op` folder."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from npu_tui.model.pipes import SIDES
from sample_data.chrome import compact, microseconds, write_trace
from sample_data.metrics import SECTIONS, Columns, measure
from sample_data.pipeline import Event
from sample_data.runs import Run, Seat

SAMPLED_GROUPS = 6

_COLOURS = {
    "SCALAR": "startup", "VECTOR": "rail_idle", "CUBE": "rail_response", "MTE1": "thread_state_iowait",
    "MTE2": "yellow", "MTE3": "rail_animation", "FIXP": "thread_state_unknown",
}  # fmt: skip
_NPU_COMPUTE_LACKS = ("aiv_ub_to_gm_bw", "UB_to_GM_", "aiv_ub_read_bw_gm", "aiv_mte3_active_bw")
_ARITHMETIC = {"cube": ("aic", "CUBE", 8192), "vector": ("aiv", "VECTOR", 256)}
"""A side's prefix, its pipe, and that pipe's float16 operations per cycle."""
_GM_PEAK = 1600
_PROCESS_ID = 48213


def busy_intervals(events: Iterable[Event]) -> Iterator[tuple[str, int, int]]:
    """Pipe, start and end. A pipe's busy bit stays set from one instruction into the next."""
    current: dict[str, tuple[int, int]] = {}
    for instruction, start, end, _ in events:
        if instruction.role == "work":
            since, until = current.get(instruction.pipe, (start, start))
            if until < start:
                yield instruction.pipe, since, until
                since = start
            current[instruction.pipe] = since, end
    for pipe, (since, until) in current.items():
        yield pipe, since, until


def pipe_records(seat: Seat, intervals: Iterable[tuple[str, int, int]], clock_mhz: int) -> Iterator[str]:
    """One core's events in PipeTrace.json."""
    pid = f"group{seat.group}.{'cubecore' if seat.side == 'cube' else seat.unit}"
    for pipe, start, end in intervals:
        ts, dur, _ = microseconds(start, end, clock_mhz)
        yield (
            f'{{"cname":"{_COLOURS[pipe]}","dur":{dur},"name":"{pipe}","ph":"X",'
            f'"pid":"{pid}","tid":"{pipe}","ts":{ts}}}'
        )


def _cell(value: object) -> str:
    return "NA" if value is None else f"{value:f}" if isinstance(value, float) else str(value)


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())


def _write_csv(path: Path, rows: list[dict[str, object]], ending: str) -> None:
    table: list[Iterable[object]] = [list(rows[0]), *([row[name] for name in rows[0]] for row in rows)]
    _write_lines(path, (",".join(map(_cell, cells)) + ending for cells in table))


def _write_records(path: Path, records: dict[str, dict[str, object]]) -> None:
    def plain(value: object) -> object:
        return "NA" if value is None else round(value, 6) if isinstance(value, float) else value

    lines = (
        compact({"category": category} | {key: plain(value) for key, value in record.items()})
        for category, record in records.items()
    )
    _write_lines(path, lines)


def _without(columns: Columns, lacking: tuple[str, ...]) -> dict[str, object]:
    return {name: None if name.startswith(lacking) else value for name, value in columns.items()}


def _write_sections(run: Run, root: Path, ending: str, lacking: tuple[str, ...] = ()) -> None:
    for section in SECTIONS:
        rows = [
            {"block_id": core.seat.block, "sub_block_id": core.seat.sub_block}
            | _without(measure(section, run, [core]), lacking)
            for core in run.cores
        ]
        _write_csv(root / f"{section}.csv", rows, ending)


def _basic_info(run: Run, name: str) -> dict[str, object]:
    return {
        "Op Name": name,
        "Op Type": run.kind,
        "Task Duration(us)": run.duration_us,
        "Block Dim": run.blocks,
        "Mix Block Dim": 2 * run.blocks if run.kind == "mix" else None,
        "Device Id": 0,
        "Pid": _PROCESS_ID,
        "Current Freq": run.clock_mhz,
        "Rated Freq": run.clock_mhz,
    }


def _chip_figures(run: Run) -> dict[str, object]:
    """The rest of OpInfoSummary. Its flops are TFLOPS in float16, estimated from active cycles."""
    figures: dict[str, object] = {}
    for side in SIDES:
        prefix, pipe, per_cycle = _ARITHMETIC[side]
        busy = sum(core.busy[pipe] for core in run.cores)
        figures[f"{prefix}_flops"] = busy * per_cycle / run.duration_us / 1e6 if busy else None
        cores = run.chip.fewest_cores(side)
        figures[f"{prefix}_flops_theoretical"] = per_cycle * cores * run.clock_mhz / 1e6
    cycles = [core.cycles for core in run.cores]
    mean = sum(cycles) / len(cycles)
    memory = measure("Memory", run, run.cores)
    read, written = (
        (memory[f"aic_main_mem_{way}_bw(GB/s)"] or 0) + (memory[f"aiv_main_mem_{way}_bw(GB/s)"] or 0)
        for way in ("read", "write")
    )
    return figures | {
        "aicore_parallel_utilization": 100 * mean / run.clock_mhz / run.duration_us,
        "aicore_parallel_balance": 100 * mean / max(cycles),
        "aicore_gm_read_bw(GB/s)": read,
        "aicore_gm_write_bw(GB/s)": written,
        "aicore_gm_bw_theoretical(GB/s)": _GM_PEAK,
        "aicore_gm_bw_usage_rate(%)": 100 * (read + written) / _GM_PEAK,
    }


def _hardware(run: Run) -> dict[str, dict[str, object]]:
    return {
        "Host Info": {
            "cpu physical count": 4,
            "cpu logical count": 192,
            "memory total size(MB)": 1048576,
            "disk total size(GB)": 3576,
        },
        "Device Info": {"npu count": 1, "chip info": run.chip.label, "arch info": "3510"},
        "CPU Information": {"control cpu count": 1, "ai cpu count": 6, "ai cpu frequency(MHZ)": 1500},
        "AI Core Information": {
            "ai core count": run.chip.cores("cube"),
            "ai cube count": run.chip.cores("cube"),
            "ai vector count": run.chip.cores("vector"),
            "ai cube frequency(MHZ)": run.clock_mhz,
            "ai vector frequency(MHZ)": run.clock_mhz,
        },
        "Memory Information": {"hbm total(MB)": 114688, "hbm used(MB)": 5120, "hbm frequency(MHZ)": 3200},
    }


def write_npu_compute(run: Run, root: Path, name: str, *, groups: int = SAMPLED_GROUPS) -> None:
    sampled = [core for core in run.cores if core.seat.group < groups]
    records = (pipe_records(core.seat, busy_intervals(core.events), run.clock_mhz) for core in sampled)
    write_trace(root / "PipeTrace.json", chain.from_iterable(records))
    _write_sections(run, root, "", _NPU_COMPUTE_LACKS)
    summary = {
        section: _without(measure(section, run, run.cores), _NPU_COMPUTE_LACKS) for section in SECTIONS
    }
    summary["OpInfoSummary"] = _basic_info(run, name) | _chip_figures(run)
    _write_records(root / "summary.jsonl", summary)
    _write_records(root / "HardwareInfo.jsonl", _hardware(run))


def write_msopprof(run: Run, root: Path, name: str) -> None:
    """A default run, which has no timeline. Every line ends in a comma."""
    _write_csv(root / "OpBasicInfo.csv", [_basic_info(run, name)], ",")
    _write_sections(run, root, ",")
