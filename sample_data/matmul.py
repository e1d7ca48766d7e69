"""A mix kernel: a float16 matmul on the cube core, then bias and GELU on its two vector cores.

Its 64 x 128 tiles are too small for the cube, which multiplies a step in half the time it takes to load.
"""

from collections.abc import Iterator

from npu_tui.model.chips import Chip
from sample_data.pipeline import Flag, Instruction, assemble, set_flag, wait_flag

TILE_M, TILE_N, STEP_K = 64, 128, 128
STEPS_PER_TILE = 16

_A_BYTES, _B_BYTES, _C_BYTES = 2 * TILE_M * STEP_K, 2 * STEP_K * TILE_N, 4 * TILE_M * TILE_N
_FRACTALS = TILE_M * TILE_N * STEP_K // 16**3
"""The cube multiplies two 16 x 16 fractals, of 512 bytes each, in one cycle."""
_TILE_READY = [Flag("FIXP", "MTE2", number, cross_core=True) for number in (0, 16)]
_CUBE_ENTRY, _VECTOR_ENTRY = 0x1240_0000, 0x1240_1000
_SET_UP = Instruction("SCALAR", "LD_XD_XN_IMM", 420)


def _move(pipe: str, opcode: str, edge: str, size: int, bytes_per_cycle: int) -> Instruction:
    return Instruction(pipe, opcode, 20 + size / bytes_per_cycle, traffic=((edge, size),))


def _step(slot: int, accumulates: bool) -> list[Instruction]:
    l1_free, l1_full = Flag("MTE1", "MTE2", slot), Flag("MTE2", "MTE1", slot)
    l0_free, l0_full = Flag("CUBE", "MTE1", slot), Flag("MTE1", "CUBE", slot)
    traffic = (
        ("L0A>CUBE", 512 * _FRACTALS),
        ("L0B>CUBE", 512 * _FRACTALS),
        ("CUBE>L0C", _C_BYTES),
        ("L0C>CUBE", _C_BYTES * accumulates),
    )
    return assemble(
        _CUBE_ENTRY + 0x100,
        Instruction("SCALAR", "MADD", 64),
        wait_flag(l1_free),
        _move("MTE2", "MOV_OUT_TO_L1_MULTI_ND2NZ", "GM>L1", _A_BYTES, 98),
        _move("MTE2", "MOV_OUT_TO_L1_MULTI_ND2NZ", "GM>L1", _B_BYTES, 98),
        set_flag(l1_full),
        wait_flag(l1_full),
        wait_flag(l0_free),
        _move("MTE1", "LOAD_L1_TO_L0A", "L1>L0A", _A_BYTES, 240),
        _move("MTE1", "LOAD_L1_TO_L0B", "L1>L0B", _B_BYTES, 240),
        set_flag(l1_free),
        set_flag(l0_full),
        wait_flag(l0_full),
        Instruction("CUBE", "MMAD", 21 + _FRACTALS, traffic=traffic),
        set_flag(l0_free),
    )


def _cube(buffers: int, tiles: int) -> Iterator[Instruction]:
    stages = (("MTE1", "MTE2"), ("CUBE", "MTE1"), ("FIXP", "CUBE"))
    free = [Flag(source, target, slot) for source, target in stages for slot in range(buffers)]
    yield from assemble(_CUBE_ENTRY, _SET_UP, *map(set_flag, free))
    for tile in range(tiles):
        l0c_free, l0c_full = Flag("FIXP", "CUBE", tile % buffers), Flag("CUBE", "FIXP", tile % buffers)
        yield from assemble(_CUBE_ENTRY + 0xF0, wait_flag(l0c_free))
        for step in range(STEPS_PER_TILE):
            yield from _step(step % buffers, accumulates=step > 0)
        yield from assemble(
            _CUBE_ENTRY + 0x200,
            set_flag(l0c_full),
            wait_flag(l0c_full),
            _move("FIXP", "FIX_L0C_TO_DST", "L0C>GM", _C_BYTES, 72),
            set_flag(l0c_free),
            *map(set_flag, _TILE_READY),
        )
    yield from assemble(_CUBE_ENTRY + 0x300, *map(wait_flag, free))


def _vector(ready: Flag, tiles: int) -> Iterator[Instruction]:
    """Each vector core takes half of a tile's rows, as floats, and stores them as float16."""
    size = _C_BYTES // 2
    free, loaded, computed = Flag("MTE3", "MTE2", 0), Flag("MTE2", "VECTOR", 0), Flag("VECTOR", "MTE3", 0)
    arithmetic = [
        Instruction("VECTOR", opcode, 58 + size / 256, traffic=(("UB>VECTOR", size), ("VECTOR>UB", size)))
        for opcode in ("VADD", "VMULS", "VEXP", "VADDS", "VDIV", "VCONV")
    ]
    yield from assemble(_VECTOR_ENTRY, _SET_UP, set_flag(free))
    for _ in range(tiles):
        yield from assemble(
            _VECTOR_ENTRY + 0x100,
            Instruction("SCALAR", "MADD", 90),
            wait_flag(ready),
            wait_flag(free),
            _move("MTE2", "MOV_OUT_TO_UB", "GM>UB", size, 68),
            set_flag(loaded),
            wait_flag(loaded),
            *arithmetic,
            set_flag(computed),
            wait_flag(computed),
            _move("MTE3", "MOV_UB_TO_OUT", "UB>GM", size // 2, 64),
            set_flag(free),
        )
    yield from assemble(_VECTOR_ENTRY + 0x200, wait_flag(free))


def programs(chip: Chip, buffers: int, iterations: int) -> dict[str, Iterator[Instruction]]:
    """One block, by sub-block. An iteration is one output tile."""
    vectors = {f"vector{index}": _vector(ready, iterations) for index, ready in enumerate(_TILE_READY)}
    return {"cube0": _cube(buffers, iterations), **vectors}
