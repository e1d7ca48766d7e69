"""What one launch must read, write and multiply."""

import math
from typing import Literal

from msgspec import Struct

from npu_tui.analysis.floor.matmul import Matmul
from npu_tui.model.language import marked
from npu_tui.model.tensors import DataType

Estimate = Literal["mask", "packed", "lengths", "context", "cube_time", "rows", "experts", "cold"]

ESTIMATE_REASONS: dict[Estimate, str] = {
    "mask": marked("Half of the scores are counted, as under a causal mask. A window needs fewer."),
    "packed": marked("The lengths of the packed sequences are not recorded, so they count as equal."),
    "lengths": marked("The lengths of the sequences are not recorded, so they count as full."),
    "context": marked("It rests on the context length that you gave."),
    "cube_time": marked("The shapes do not show the cube's work, so its busy time is counted."),
    "rows": marked("All rows are counted, but the experts may get only some of them."),
    "experts": marked("The number of experts that get rows is not recorded, so it is inferred."),
    "cold": marked("Weights and caches count as read from memory, since L2 cannot keep those of a step."),
}


class CubeWork(Struct, frozen=True):
    factors: tuple[float, ...]
    """Their product is the count of operations. A formula shows them."""
    dtype: DataType
    estimate: Estimate | None = None

    @property
    def operations(self) -> int:
        return round(math.prod(self.factors))


class Workload(Struct, frozen=True):
    read_bytes: int
    written_bytes: int
    cube: CubeWork | None = None
    matmul: Matmul | None = None
    uncounted: bool = False
    """It has work for the cube that the shapes do not show."""
    weight_bytes: int = 0
    """The part of `read_bytes` that no kernel of the step has just written: weights, or attention's cache."""
    experts: int = 1
    """Of a grouped matmul: those whose weights are counted."""
    bytes_estimate: Estimate | None = None

    @property
    def uses_cube(self) -> bool:
        return bool(self.cube or self.matmul or self.uncounted)
