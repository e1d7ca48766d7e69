"""A mix kernel: a float16 matmul on the cube core, then bias and GELU on its two vector cores.

Its small tiles starve the cube, which multiplies a step in half the time it takes to load. Its large ones
load as fast as they multiply.
"""

from collections.abc import Iterator
from typing import NamedTuple

from npu_tui.model.chips import Chip
from sample_data.pipeline import Flag, Instruction, assemble, set_flag, wait_flag

DEPTH = 2048
"""K of the whole product."""


class Tile(NamedTuple):
    m: int
    n: int
    k: int

    @property
    def fractals(self) -> int:
        """The cube multiplies two 16 x 16 fractals, of 512 bytes each, in one cycle."""
        return self.m * self.n * self.k // 16**3

    @property
    def result_bytes(self) -> int:
        return 4 * self.m * self.n


SMALL_TILE, LARGE_TILE = Tile(64, 128, 128), Tile(128, 256, 64)

_TILE_READY = [Flag("FIXP", "MTE2", number, cross_core=True) for number in (0, 16)]
_CUBE_ENTRY, _VECTOR_ENTRY = 0x1240_0000, 0x1240_1000
_SET_UP = Instruction("SCALAR", "LD_XD_XN_IMM", 420)


def _move(pipe: str, opcode: str, edge: str, size: int, bytes_per_cycle: int) -> Instruction:
    return Instruction(pipe, opcode, 20 + size / bytes_per_cycle, traffic=((edge, size),))


def _step(tile: Tile, slot: int, *, accumulates: bool) -> list[Instruction]:
    a_bytes, b_bytes = 2 * tile.m * tile.k, 2 * tile.k * tile.n
    l1_free, l1_full = Flag("MTE1", "MTE2", slot), Flag("MTE2", "MTE1", slot)
    l0_free, l0_full = Flag("CUBE", "MTE1", slot), Flag("MTE1", "CUBE", slot)
    traffic = (
        ("L0A>CUBE", 512 * tile.fractals),
        ("L0B>CUBE", 512 * tile.fractals),
        ("CUBE>L0C", tile.result_bytes),
        ("L0C>CUBE", tile.result_bytes if accumulates else 0),
    )
    return assemble(
        _CUBE_ENTRY + 0x100,
        Instruction("SCALAR", "MADD", 64),
        wait_flag(l1_free),
        _move("MTE2", "MOV_OUT_TO_L1_MULTI_ND2NZ", "GM>L1", a_bytes, 98),
        _move("MTE2", "MOV_OUT_TO_L1_MULTI_ND2NZ", "GM>L1", b_bytes, 98),
        set_flag(l1_full),
        wait_flag(l1_full),
        wait_flag(l0_free),
        _move("MTE1", "LOAD_L1_TO_L0A", "L1>L0A", a_bytes, 240),
        _move("MTE1", "LOAD_L1_TO_L0B", "L1>L0B", b_bytes, 240),
        set_flag(l1_free),
        set_flag(l0_full),
        wait_flag(l0_full),
        Instruction("CUBE", "MMAD", 21 + tile.fractals, traffic=traffic),
        set_flag(l0_free),
    )


def _cube(tile: Tile, buffers: int, tiles: int) -> Iterator[Instruction]:
    stages = (("MTE1", "MTE2"), ("CUBE", "MTE1"), ("FIXP", "CUBE"))
    free = [Flag(source, target, slot) for source, target in stages for slot in range(buffers)]
    yield from assemble(_CUBE_ENTRY, _SET_UP, *map(set_flag, free))
    for index in range(tiles):
        l0c_free, l0c_full = Flag("FIXP", "CUBE", index % buffers), Flag("CUBE", "FIXP", index % buffers)
        yield from assemble(_CUBE_ENTRY + 0xF0, wait_flag(l0c_free))
        for step in range(DEPTH // tile.k):
            yield from _step(tile, step % buffers, accumulates=step > 0)
        yield from assemble(
            _CUBE_ENTRY + 0x200,
            set_flag(l0c_full),
            wait_flag(l0c_full),
            _move("FIXP", "FIX_L0C_TO_DST", "L0C>GM", tile.result_bytes, 72),
            set_flag(l0c_free),
            *map(set_flag, _TILE_READY),
        )
    yield from assemble(_CUBE_ENTRY + 0x300, *map(wait_flag, free))


def _vector(tile: Tile, ready: Flag, tiles: int) -> Iterator[Instruction]:
    """Each vector core takes half of a tile's rows, as floats, and stores them as float16."""
    size = tile.result_bytes // 2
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


def programs(
    chip: Chip, buffers: int, iterations: int, tile: Tile = SMALL_TILE
) -> dict[str, Iterator[Instruction]]:
    """One block, by sub-block. An iteration is one output tile."""
    vectors = {f"vector{index}": _vector(tile, ready, iterations) for index, ready in enumerate(_TILE_READY)}
    return {"cube0": _cube(tile, buffers, iterations), **vectors}
