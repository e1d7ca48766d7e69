"""The vector kernel of add_custom.cpp, as instructions."""

from collections.abc import Iterator
from pathlib import Path

from npu_tui.model.chips import Chip
from sample_data.pipeline import Flag, Instruction, assemble, set_flag, wait_flag

SOURCE_PATH = "/src/add_custom.cpp"
SOURCE = Path(__file__).with_name("add_custom.cpp").read_text(encoding="utf-8")

_HEADERS = "/usr/local/Ascend/ascend-toolkit/latest/impl"
_SYNC = "kernel_operator_sync.h:52"
_COPY = "kernel_operator_data_copy.h:118"
_CAST = "kernel_operator_vec_vconv.h:204"
_ENTRY = 0x1240_0000
_FLOATS_PER_CYCLE = 64


def tile_elements(chip: Chip) -> int:
    """The largest round tile with which two buffers and the float copies fit in UB (248 or 192 KB)."""
    return 12288 if chip.family == "a5" else 8192


def _stack(*statements: str, header: str = "") -> tuple[str, ...]:
    """The frames of the source lines that hold `statements`, below a vendor's header if one is given."""
    numbers = [SOURCE[: SOURCE.index(statement)].count("\n") + 1 for statement in statements]
    frames = tuple(f"{SOURCE_PATH}:{number}" for number in numbers)
    return (f"{_HEADERS}/{header}", *frames) if header else frames


def _scalar(opcode: str, cycles: int, *statements: str) -> Instruction:
    detail = "dtype:S64,XD:X3={address},XN:X30=0x108140,IMM:0x10,"
    return Instruction("SCALAR", opcode, cycles, detail=detail, stack=_stack(*statements))


def _one_burst(size: int) -> int:
    """A copy's XM register: bursts from bit 4, and their length in blocks of 32 B from bit 16."""
    return 1 << 4 | size // 32 << 16


def _copy_in(slot: int, size: int) -> list[Instruction]:
    caller = "CopyIn(x,"
    loads = [
        Instruction(
            "MTE2",
            "MOV_OUT_TO_UB",
            50 + size / 68,
            traffic=(("GM>UB", size),),
            detail=f"Src:OUT,Dst:UB,XN:X1={{address}},XM:X3={_one_burst(size):#x},",
            stack=_stack(statement, caller, header=_COPY),
        )
        for statement in ("DataCopy(x,", "DataCopy(y,")
    ]
    free, loaded = Flag("MTE3", "MTE2", slot), Flag("MTE2", "VECTOR", slot)
    return [
        wait_flag(free, _stack("WaitFlag<HardEvent::MTE3_MTE2>(slot)", caller, header=_SYNC)),
        *loads,
        set_flag(loaded, _stack("SetFlag<HardEvent::MTE2_V>", caller, header=_SYNC)),
    ]


def _compute(slot: int, elements: int) -> list[Instruction]:
    caller = "Compute(x,"
    repeats = elements // _FLOATS_PER_CYCLE
    steps = (  # Opcode, statement, header, and the bytes read and written per element.
        ("VCONV", "Cast(a, x", _CAST, 2, 4),
        ("VCONV", "Cast(b, y", _CAST, 2, 4),
        ("VMULS", "Muls(b", "kernel_operator_vec_binary_scalar.h:96", 4, 4),
        ("VADD", "Add(a", "kernel_operator_vec_binary.h:41", 8, 4),
        ("VCONV", "Cast(x, a", _CAST, 4, 2),
    )
    arithmetic = [
        Instruction(
            "VECTOR",
            opcode,
            58 + repeats,
            traffic=(("UB>VECTOR", read * elements), ("VECTOR>UB", written * elements)),
            detail=f"XT:X4={repeats << 56:#x},Dtype:F32,",
            stack=_stack(statement, caller, header=header),
        )
        for opcode, statement, header, read, written in steps
    ]
    loaded, computed = Flag("MTE2", "VECTOR", slot), Flag("VECTOR", "MTE3", slot)
    return [
        wait_flag(loaded, _stack("WaitFlag<HardEvent::MTE2_V>", caller, header=_SYNC)),
        *arithmetic,
        set_flag(computed, _stack("SetFlag<HardEvent::V_MTE3>", caller, header=_SYNC)),
    ]


def _copy_out(slot: int, size: int) -> list[Instruction]:
    caller = "CopyOut(x,"
    computed, free = Flag("VECTOR", "MTE3", slot), Flag("MTE3", "MTE2", slot)
    return [
        wait_flag(computed, _stack("WaitFlag<HardEvent::V_MTE3>", caller, header=_SYNC)),
        Instruction(
            "MTE3",
            "MOV_UB_TO_OUT",
            60 + size / 64,
            traffic=(("UB>GM", size),),
            detail=f"Src:UB,Dst:OUT,XN:X2={{address}},XM:X3={_one_burst(size):#x},",
            stack=_stack("DataCopy(zGm", caller, header=_COPY),
        ),
        set_flag(free, _stack("SetFlag<HardEvent::MTE3_MTE2>(slot)", caller, header=_SYNC)),
    ]


def program(buffers: int, iterations: int, elements: int) -> Iterator[Instruction]:
    yield from assemble(
        _ENTRY,
        _scalar("LD_XD_XN_IMM", 260, "tileCount = tiles", "op.Init"),
        _scalar("MADD", 30, "uint64_t first", "op.Init"),
        _scalar("ST_XD_XN_IMM", 110, "pipe.InitBuffer(tileBuf", "op.Init"),
    )
    if not iterations:
        return
    free = [Flag("MTE3", "MTE2", slot) for slot in range(buffers)]
    bodies = [
        assemble(
            _ENTRY + 0x100,
            _scalar("ADD_IMM", 12, "i < tileCount"),
            _scalar("MADD", 48, "auto x = tileBuf"),
            *_copy_in(slot, 2 * elements),
            _scalar("LD_XD_XN_IMM", 36, "auto a = floatBuf", "Compute(x,"),
            *_compute(slot, elements),
            *_copy_out(slot, 2 * elements),
        )
        for slot in range(buffers)
    ]
    for flag in free:
        stack = _stack("SetFlag<HardEvent::MTE3_MTE2>(id)", header=_SYNC)
        yield from assemble(_ENTRY + 0x80, set_flag(flag, stack))
    for iteration in range(iterations):
        yield from bodies[iteration % buffers]
    for flag in free:
        stack = _stack("WaitFlag<HardEvent::MTE3_MTE2>(id)", header=_SYNC)
        yield from assemble(_ENTRY + 0x200, wait_flag(flag, stack))


def programs(chip: Chip, buffers: int, iterations: int) -> dict[str, Iterator[Instruction]]:
    """One block, by sub-block. An iteration is one tile."""
    return {"vector0": program(buffers, iterations, tile_elements(chip))}
