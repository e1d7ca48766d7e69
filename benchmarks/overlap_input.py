"""A simulator trace whose lanes open into rows: copies and scalar instructions run several at a time."""

from pathlib import Path

_CORES = 4
_ITERATION_CYCLES = 1000
_ITERATION = (
    *(("MTE2", "MOV_OUT_TO_L1", 60 * at, 400) for at in range(6)),
    *(("MTE1", "LOAD_2D", 400 + 30 * at, 170) for at in range(5)),
    ("CUBE", "MMAD", 700, 200),
    *(("SCALAR", "LD_XD_XN_IMM", 10 * at, 90) for at in range(8)),
)
"""Each event's pipe, opcode, start and length."""


def write_overlapped(path: Path, events: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    records = (
        f'{{"ph":"X","pid":"core{core}_cubecore0","tid":"{pipe}","name":"{opcode}",'
        f'"ts":{iteration * _ITERATION_CYCLES + start},"dur":{length},"args":{{"addr":"{4 * at:#x}"}}}}'
        for core in range(_CORES)
        for iteration in range(max(1, events // (_CORES * len(_ITERATION))))
        for at, (pipe, opcode, start, length) in enumerate(_ITERATION)
    )
    with path.open("w", encoding="ascii") as file:
        file.write('{"traceEvents":[' + next(records))
        file.writelines(f",\n{record}" for record in records)
        file.write("]}")
