"""`report --format json`. Its keys are a promise: docs/reports.md lists them, and none is ever removed."""

from typing import Any

import msgspec

from npu_tui.analysis.bubbles import CoreStats
from npu_tui.analysis.occupancy import SideLoad
from npu_tui.analysis.tasks import TaskStats
from npu_tui.model.capture import Capture
from npu_tui.model.text import printable
from npu_tui.model.trace import Trace
from npu_tui.render.application.report import run_json
from npu_tui.render.dependencies.json import path_json, what_if_json
from npu_tui.render.kernel.figures import spread_pct
from npu_tui.render.kernel.verdict_json import verdict_json
from npu_tui.render.memory.report import memory_json
from npu_tui.service.application import RunAssessment
from npu_tui.service.report import KernelReport, Report

SCHEMA = "npu-tui.report/1"
_BUBBLES_LISTED = 5

Json = dict[str, Any]


def report_json(report: Report) -> bytes:
    runs = [run for run in report.runs if run]
    document = {
        "schema": SCHEMA,
        "synthetic": any(capture.synthetic for capture in report.captures),
        "warnings": report.warnings,
        # Runs are never added up: with several, each is under its capture.
        "run": run_json(runs[0]) if len(runs) == 1 else None,
        "captures": [_capture(*each) for each in zip(report.captures, report.runs, strict=True)],
        "kernels": [_kernel(each) for each in report.kernels],
    }
    return (
        msgspec.json.format(msgspec.json.encode(document, enc_hook=lambda number: number.item()), indent=2)
        + b"\n"
    )


def _capture(capture: Capture, run: RunAssessment | None) -> Json:
    return {
        "path": printable(capture.path),
        "producer": capture.producer,
        "synthetic": capture.synthetic,
        "provenance": capture.provenance,
        "run": run and run_json(run),
    }


def _kernel(report: KernelReport) -> Json:
    kernel, stats, trace = report.kernel, report.assessment.stats, report.kernel.trace
    durations = kernel.durations_us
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
        "soc": kernel.chip and kernel.chip.family,
        "chip": kernel.chip and kernel.chip.name,
        "mode": kernel.mode,
        "device": kernel.device,
        "blocks": kernel.blocks,
        "clock_mhz": kernel.clock_mhz,
        "tensors": kernel.tensors,
        "launches": kernel.launches,
        "duration_us": kernel.duration_us,
        "duration_source": kernel.timing,
        "total_us": durations.sum() if len(durations) else None,
        "spread_pct": spread_pct(durations),
        "failure": kernel.failure,
        "warnings": stats.warnings,
        "occupancy": [
            {"side": load.side, "pipe": pipe, "busy_pct": share, "source": load.source}
            for load in pooled
            for pipe, share in load.busy_pct.items()
        ],
        "sides": [_side(load) for load in stats.loads],
        "trace": trace and _trace(trace, stats.cores, report.tasks),
        "other_traces": [other.label for other in kernel.traces[1:]],
        "memory": memory_json(report.memory),
        "critical_path": path_json(trace, report.path) if trace else None,
        "what_if": None if is_bounded else predicted,
        "what_if_bounds": predicted if is_bounded else None,
        "verdict": verdict_json(report.assessment.verdict),
    }


def _side(load: SideLoad) -> Json:
    are_cores = load.rows_are == "blocks"
    return {
        "side": load.side,
        "source": load.source,
        "idle": load.idle,
        "cores": len(load.time) if are_cores else None,
        "working_cores": load.working.sum() if are_cores else None,
        "longest": load.longest or None,
        "unit": load.unit,
    }


def _trace(trace: Trace, cores: tuple[CoreStats, ...], tasks: TaskStats | None) -> Json:
    return {
        "unit": trace.unit,
        "dialect": trace.dialect,
        "label": trace.label,
        "events": len(trace.events),
        "sampled": trace.sampled,
        "cores": [_core(trace, core) for core in cores],
        "tasks": tasks and _tasks(trace, tasks),
    }


def _core(trace: Trace, core: CoreStats) -> Json:
    def timed(times: dict[str, int]) -> Json:
        return {name: trace.in_unit(time) for name, time in times.items()}

    return {
        "name": core.name,
        "side": core.side,
        "start": trace.in_unit(core.start),
        "span": trace.in_unit(core.span),
        "main_pipe": core.main_pipe,
        "busy": timed(core.busy),
        "bubble_pct": core.bubble_pct,
        "bubbles": timed(core.bubbles) if core.main_pipe else None,
        "waits": None if core.waits is None else timed(core.waits),
        "overlap_pct": core.overlap_pct,
        "hidden_pct": core.hidden_pct,
        "largest_bubbles": [
            {
                **timed({"start": each.start, "length": each.length}),
                "phase": each.phase,
                "cause": each.cause,
                "waits_for": each.waits_for,
            }
            for each in core.largest[:_BUBBLES_LISTED]
        ],
    }


def _tasks(trace: Trace, tasks: TaskStats) -> Json:
    return {
        "span": trace.in_unit(tasks.span),
        "groups": tasks.groups,
        "totals": [
            {"name": each.name, "count": each.count}
            | {key: trace.in_unit(getattr(each, key)) for key in ("total", "shortest", "longest")}
            for each in tasks.totals
        ],
    }
