"""Writes a run as `msprof op simulator` would: traces, instruction and line tables, and source text."""

import csv
import struct
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from npu_tui.model.pipes import PIPES
from sample_data.chrome import compact, microseconds, write_trace
from sample_data.pipeline import Event, Instruction
from sample_data.runs import Core, Run, Stream

_PIDS = {
    "SCALAR": 10, "SCALARLDST": 20, "VECTOR": 30, "CUBE": 40, "MTE1": 50, "MTE2": 60, "MTE3": 70, "FIXP": 80,
}  # fmt: skip
_COLOURS = {"work": "startup", "set": "black", "wait": "yellow"}
_FIRST_ADDRESS, _ADDRESS_STEP = 0x12C0_0000, 0x4000
_SOURCE_BLOCK, _PATH_BYTES, _BLOCK_MARK = 1, 4096, 0x5A


def _detail(instruction: Instruction) -> str:
    flag = instruction.flag
    if flag is None:
        return instruction.detail
    if flag.cross_core:
        return f"PIPE:{instruction.pipe},SYNC_ID:{flag.number},"
    return f"PIPE:{flag.source},TRIGGERPIPE:{flag.target},FLAGID:{flag.number},".replace("VECTOR", "VEC")


def _head(instruction: Instruction) -> str:
    """The text of an instruction's event up to its colour."""
    args = {
        "code": "\n".join(instruction.stack),
        "detail": _detail(instruction),
        "pc_addr": hex(instruction.pc),
    }
    if instruction.traffic:
        args["process_bytes"] = str(instruction.traffic[0][1])
    return compact({"args": args, "cname": _COLOURS[instruction.role]})[:-1]


def _with_heads(events: Iterable[Event]) -> Iterator[tuple[Event, str]]:
    heads: dict[Instruction, str] = {}
    calls: Counter[str] = Counter()
    for event in events:
        instruction = event.instruction
        head = heads.get(instruction) or heads.setdefault(instruction, _head(instruction))
        if "{" in instruction.detail:
            head = head.replace("{address}", hex(_FIRST_ADDRESS + _ADDRESS_STEP * calls[instruction.opcode]))
            calls[instruction.opcode] += 1
        yield event, head


def _flow(event: Event, track: str, ts: float) -> str:
    flag, phase = event.instruction.flag, "s" if event.instruction.role == "set" else "t"
    assert flag is not None
    category = f"{flag.source}To{flag.target}"
    return f'{{"cat":"{category}","id":"{event.link}","name":"flow","ph":"{phase}",{track},"ts":{ts}}}'


def _metadata(name: str, pid: int | str, tid: int | str, /, **args: object) -> str:
    return compact({"args": args, "name": name, "ph": "M", "pid": pid, "tid": tid})


def merged_records(streams: Iterable[Stream], clock_mhz: int) -> Iterator[str]:
    """The events of `simulator/trace.json`: the pid is the core, and a flag is a B and an E."""
    for seat, events in streams:
        tracks = {pipe: f'"pid":"{seat.name}","tid":"{pipe}"' for pipe in PIPES}
        for pipe in PIPES:
            yield _metadata("thread_sort_index", seat.name, pipe, sort_index=_PIDS[pipe] // 10)
        for event, head in _with_heads(events):
            name, track = event.instruction.opcode, tracks[event.instruction.pipe]
            ts, dur, end = microseconds(event.start, event.end, clock_mhz)
            if event.instruction.flag is None:
                yield f'{head},"dur":{dur},"name":"{name}","ph":"X",{track},"ts":{ts}}}'
                continue
            named = f'"id":"{event.link}","name":"{name}"'
            yield f'{head},{named},"ph":"B",{track},"ts":{ts}}}'
            yield f'{{"args":{{}},{named},"ph":"E",{track},"ts":{end}}}'
            yield _flow(event, track, end)


def _core_records(core: Core, clock_mhz: int) -> Iterator[str]:
    """The events of a core's own trace: the pid is the pipe, and a flag is an X."""
    pids = set()
    for event, head in _with_heads(core.events):
        instruction = event.instruction
        lane = "SCALARLDST" if "XD:" in instruction.detail else instruction.pipe
        pid = _PIDS[lane]
        if pid not in pids:
            pids.add(pid)
            yield _metadata("process_name", pid, 0, name=lane)
            yield _metadata("process_sort_index", pid, 0, sort_index=pid)
            yield _metadata("thread_name", pid, 1, name=f"{lane}_1")
        ts, dur, end = microseconds(event.start, event.end, clock_mhz)
        yield f'{head},"dur":{dur},"name":"{instruction.opcode}","ph":"X","pid":{pid},"tid":1,"ts":{ts}}}'
        if instruction.flag:
            yield _flow(event, f'"pid":"{pid}","tid":"1"', end)


def write_simulator_trace(run: Run, path: Path) -> Path:
    """Write the merged trace alone, and return `path`."""
    write_trace(path, merged_records(run.streams, run.clock_mhz), schema_version=2)
    return path


def _cycles(events: Iterable[Event]) -> int:
    return sum(event.end - event.start for event in events)


def _totals(events: Sequence[Event], clock_mhz: int) -> tuple[int, int, str]:
    """Calls, the sum of their cycles, and the length of their union."""
    covered = reached = 0
    for event in sorted(events, key=lambda event: event.start):
        covered += max(0, event.end - max(event.start, reached))
        reached = max(reached, event.end)
    return len(events), _cycles(events), f"{round(covered / clock_mhz, 2):f}"


def _write_csv(path: Path, header: str, rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", encoding="ascii", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header.split(","), *rows])


def _write_tables(core: Core, folder: Path, clock_mhz: int) -> None:
    by_pc, by_line = defaultdict(list), defaultdict(list)
    for event in core.events:
        by_pc[event.instruction.pc].append(event)
        for frame in event.instruction.stack:
            if "ascend-toolkit" not in frame:
                by_line[frame].append(event)
    instructions = []
    for events in sorted(by_pc.values(), key=_cycles, reverse=True):
        first = events[0].instruction
        detail = _detail(first).format(address=hex(_FIRST_ADDRESS))
        instructions.append((first.opcode, first.pc, first.pipe, *_totals(events, clock_mhz), detail))
    lines = sorted(by_line, key=lambda frame: _cycles(by_line[frame]), reverse=True)
    _write_csv(
        folder / f"{core.seat.name}_instr_exe.csv",
        "instr,addr,pipe,call_count,cycles,running_time(us),detail",
        instructions,
    )
    _write_csv(
        folder / f"{core.seat.name}_code_exe.csv",
        "code,call_count,cycles,running_time(us)",
        ((frame, *_totals(by_line[frame], clock_mhz)) for frame in lines),
    )


def _source_block(path: str, text: str) -> bytes:
    payload = text.encode()
    padding = -len(payload) % 4
    header = struct.pack("<QBBBB", len(payload) + padding, _SOURCE_BLOCK, padding, _BLOCK_MARK, _BLOCK_MARK)
    return header + path.encode().ljust(_PATH_BYTES, b"\0") + payload + bytes(padding)


def write_simulator(run: Run, root: Path, sources: Mapping[str, str]) -> None:
    """Fill the OPPROF folder `root`. `sources` is text by its path at build time."""
    folder = root / "simulator"
    write_simulator_trace(run, folder / "trace.json")
    (folder / "visualize_data.bin").write_bytes(b"".join(_source_block(*item) for item in sources.items()))
    for core in run.cores:
        write_trace(folder / core.seat.name / "trace.json", _core_records(core, run.clock_mhz))
        _write_tables(core, folder / core.seat.name, run.clock_mhz)
