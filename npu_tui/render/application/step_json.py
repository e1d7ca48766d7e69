"""A model's steps, layers and chains as JSON. docs/models.md describes the keys."""

from typing import Literal, TypedDict

from msgspec import Struct

from npu_tui.analysis.application.layers import LayerTask
from npu_tui.analysis.application.stats import RunStats
from npu_tui.analysis.application.step_groups import StepGroup
from npu_tui.analysis.chains.find import Chain
from npu_tui.model.application import UNKNOWN
from npu_tui.render.document.json import copied


class StepGroupJson(TypedDict):
    steps: list[int]
    tokens: int | None
    apart: Literal["first", "cut off"] | None
    median_us: float
    head_us: float | None
    layers_us: float | None
    tail_us: float | None
    idle_us: float


class LayerTaskJson(TypedDict):
    kernel: str | None
    time_us: float
    floor_us: float | None
    gap_us: float


class LayersJson(TypedDict):
    count: int
    tasks: int
    median_us: float
    typical: list[LayerTaskJson]


class UtilisationJson(Struct):
    cube_pct: float
    memory_pct: float
    counted_pct: float


class ChainJson(Struct):
    pattern: str
    count: int
    total_us: float
    floor_us: float | None
    replace_with: str | None


def step_group_json(group: StepGroup) -> StepGroupJson:
    step = group.typical
    return {
        "steps": [each.step for each in group.steps],
        "tokens": group.tokens,
        "apart": group.apart,
        "median_us": step.time_us,
        "head_us": step.head_us if step.layers else None,
        "layers_us": step.layers_us if step.layers else None,
        "tail_us": step.tail_us if step.layers else None,
        "idle_us": step.idle_us,
    }


def layers_json(stats: RunStats) -> LayersJson | None:
    if (layer := stats.layer) is None:
        return None
    typical = [_task(stats, task) for task in layer.tasks]
    return {"count": layer.count, "tasks": len(typical), "median_us": layer.time_us, "typical": typical}


def _task(stats: RunStats, task: LayerTask) -> LayerTaskJson:
    floor = stats.floors.get(task.kernel)
    return {
        "kernel": None if task.kernel == UNKNOWN else stats.capture.kernels[task.kernel].label,
        "time_us": task.time_us,
        "floor_us": floor.us if floor else None,
        "gap_us": task.gap_us,
    }


def utilisation_json(stats: RunStats) -> UtilisationJson | None:
    if stats.utilisation is None:
        return None
    return copied(UtilisationJson, stats.utilisation)


def chain_json(chain: Chain) -> ChainJson:
    return copied(ChainJson, chain)
