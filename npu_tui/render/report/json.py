"""`report --format json`. Its keys are a promise: docs/schemas lists them, and none is ever removed."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from npu_tui.analysis.occupancy import SideLoad
from npu_tui.analysis.operands.summary import CopyTotal
from npu_tui.model.capture import Capture, Mode, Tensor, Timing
from npu_tui.model.language import tr
from npu_tui.model.pipes import Side
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.text import printable
from npu_tui.model.warnings import CaptureWarning
from npu_tui.render.application.json import RanksJson, RunJson, ranks_json, run_json
from npu_tui.render.dependencies.json import PathJson, WhatIfJson, path_json, what_if_json
from npu_tui.render.document.json import LazyList
from npu_tui.render.floor.isolation import IsolationJson, isolation_json
from npu_tui.render.floor.report import FloorJson, NoFloorJson, floor_json, no_floor_json
from npu_tui.render.kernel.figures import spread_pct
from npu_tui.render.kernel.verdict_json import (
    BudgetPartJson,
    SourceJson,
    VerdictJson,
    budget_json,
    source_json,
    verdict_json,
)
from npu_tui.render.memory.json import MemoryJson, memory_json
from npu_tui.render.report.trace_json import TraceJson, trace_json
from npu_tui.service.assess.application import RunAssessment
from npu_tui.service.report.build import KernelReport, Report
from npu_tui.verdict.result import Language


class OccupancyJson(TypedDict):
    side: Side
    pipe: str
    busy_pct: float
    source: str


class SideJson(TypedDict):
    side: Side
    source: str
    idle: bool
    cores: int | None
    working_cores: int | None
    longest: float | None
    unit: Literal["us", "cycles"]


class KernelJson(TypedDict):
    name: str
    label: str
    capture: str
    synthetic: bool
    kind: str | None
    operator: str | None
    soc: str | None
    chip: str | None
    mode: Mode | None
    device: int | None
    blocks: int | None
    clock_mhz: float | None
    tensors: tuple[Tensor, ...]
    launches: int
    duration_us: float | None
    duration_source: Timing | None
    total_us: float | None
    spread_pct: float | None
    failure: str | None
    warnings: tuple[CaptureWarning, ...]
    occupancy: list[OccupancyJson]
    sides: list[SideJson]
    trace: TraceJson | None
    other_traces: list[str | None]
    floor: FloorJson | None
    no_floor: NoFloorJson | None
    isolation: IsolationJson | None
    memory: MemoryJson | None
    critical_path: PathJson | None
    what_if: WhatIfJson | None
    what_if_bounds: WhatIfJson | None
    written_in: Language | None
    source: SourceJson | None
    copies: list[CopyTotal]
    budget: list[BudgetPartJson]
    verdict: VerdictJson


class CaptureJson(TypedDict):
    path: str
    producer: str
    synthetic: bool
    provenance: dict[str, str]
    run: RunJson | None


class ReportJson(TypedDict):
    schema: Literal["npu-tui.report/1"]
    synthetic: bool
    warnings: tuple[CaptureWarning, ...]
    run: RunJson | None
    ranks: RanksJson | None
    captures: list[CaptureJson]
    kernels: Sequence[KernelJson]


def report_json(report: Report, monitor: Monitor = UNWATCHED) -> ReportJson:
    """Each kernel is judged as its entry is read."""
    captures = list(report.of_each_run(_capture, monitor))
    runs = [capture["run"] for capture in captures if capture["run"]]

    def kernel_at(index: int) -> KernelJson:
        return _kernel(report.kernels[index].read_once(monitor.silent()))

    return {
        "schema": "npu-tui.report/1",
        "synthetic": any(capture.synthetic for capture in report.captures),
        "warnings": report.warnings,
        # Runs are never added up: with several, each is under its capture.
        "run": runs[0] if len(runs) == 1 else None,
        "ranks": ranks_json(report.job) if report.job else None,
        "captures": captures,
        "kernels": LazyList(len(report.kernels), kernel_at, tr("Judging"), monitor),
    }


def _capture(capture: Capture, run: RunAssessment | None) -> CaptureJson:
    return {
        "path": printable(capture.path),
        "producer": capture.producer,
        "synthetic": capture.synthetic,
        "provenance": capture.provenance,
        "run": run_json(run) if run else None,
    }


def _kernel(report: KernelReport) -> KernelJson:
    kernel, stats, trace = report.kernel, report.assessment.stats, report.kernel.trace
    predicted = what_if_json(trace, report.what_if) if trace else None
    is_bounded = report.what_if is not None and report.what_if.kind == "bounds"
    pooled = stats.active("counters") + stats.active("trace")
    return {
        "name": kernel.name,
        "label": kernel.label,
        "capture": printable(report.capture.path),
        "synthetic": report.capture.synthetic,
        "kind": kernel.kind,
        "operator": kernel.operator,
        "soc": kernel.chip.family if kernel.chip else None,
        "chip": kernel.chip.name if kernel.chip else None,
        "mode": kernel.mode,
        "device": kernel.device,
        "blocks": kernel.blocks,
        "clock_mhz": kernel.clock_mhz,
        "tensors": kernel.tensors,
        "launches": kernel.launches,
        "duration_us": kernel.duration_us,
        "duration_source": kernel.timing,
        "total_us": kernel.total_us,
        "spread_pct": spread_pct(kernel.durations_us),
        "failure": kernel.failure,
        "warnings": stats.warnings,
        "occupancy": [
            {"side": load.side, "pipe": pipe, "busy_pct": share, "source": load.source}
            for load in pooled
            for pipe, share in load.busy_pct.items()
        ],
        "sides": [_side(load) for load in stats.loads],
        "trace": trace_json(trace, stats.cores, report.tasks) if trace else None,
        "other_traces": [other.label for other in kernel.traces[1:]],
        "floor": floor_json(stats.floor, report.memory),
        "no_floor": no_floor_json(stats.no_floor),
        "isolation": isolation_json(kernel.isolation),
        "memory": memory_json(report.memory),
        "critical_path": path_json(trace, report.path) if trace else None,
        "what_if": None if is_bounded else predicted,
        "what_if_bounds": predicted if is_bounded else None,
        "written_in": report.assessment.verdict.written_in,
        "source": source_json(report.assessment.source),
        "copies": stats.instructions.copies,
        "budget": budget_json(report.assessment.verdict.budget),
        "verdict": verdict_json(report.assessment.verdict),
    }


def _side(load: SideLoad) -> SideJson:
    are_cores = load.rows_are == "blocks"
    return {
        "side": load.side,
        "source": load.source,
        "idle": load.idle,
        "cores": len(load.time) if are_cores else None,
        "working_cores": int(load.working.sum()) if are_cores else None,
        "longest": load.longest or None,
        "unit": load.unit,
    }
