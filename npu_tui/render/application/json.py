"""A whole application's run, and the ranks of a job, as JSON. docs/models.md describes the keys."""

from collections.abc import Sequence
from typing import TypedDict

from npu_tui.analysis.application.ranks import RankRow
from npu_tui.analysis.application.stats import RunStats
from npu_tui.analysis.application.totals import LaunchTotal, by_caller, by_operator_type
from npu_tui.analysis.run import RunSplit
from npu_tui.model.capture import Capture
from npu_tui.model.text import printable
from npu_tui.render.application.step_json import (
    ChainJson,
    LayersJson,
    StepGroupJson,
    UtilisationJson,
    chain_json,
    layers_json,
    step_group_json,
    utilisation_json,
)
from npu_tui.render.application.waiting_json import CollectivesJson, GapsJson, collectives_json, gaps_json
from npu_tui.render.kernel.verdict_json import VerdictJson, verdict_json
from npu_tui.service.assess.application import JobAssessment, RunAssessment
from npu_tui.service.assess.fixes import Fix
from npu_tui.verdict.result import Confidence, Severity


class SplitJson(TypedDict):
    span_us: float
    compute_pct: float
    communication_pct: float
    idle_pct: float | None
    unrecorded_pct: float
    compute_us: float
    communication_us: float
    idle_us: float | None
    devices: int


class FixJson(TypedDict):
    rule_id: str
    lever: str | None
    title: str
    kernel: str | None
    saves_us: float | None
    gain: float | None
    severity: Severity
    confidence: Confidence
    first_step: str | None
    replace_with: str | None


class KernelPartJson(TypedDict):
    kernel: str
    shapes: str
    launches: int
    total_us: float


class TotalJson(TypedDict):
    name: str
    launches: int
    total_us: float
    kernels: list[KernelPartJson]


class StepJson(SplitJson):
    step: int
    inferred: bool
    tokens: int | None


class SetAsideJson(TypedDict):
    kernel: str
    role: str
    launches: int
    total_us: float | None


class RunJson(SplitJson):
    benchmark: str | None
    set_aside: list[SetAsideJson]
    verdict: VerdictJson
    fixes: list[FixJson]
    operators: list[TotalJson]
    callers: list[TotalJson]
    modules: list[TotalJson]
    lines: list[TotalJson]
    gaps: GapsJson | None
    collectives: CollectivesJson | None
    steps: list[StepJson]
    step_groups: list[StepGroupJson]
    layers: LayersJson | None
    first_step_apart: bool
    utilisation: UtilisationJson | None
    chains: list[ChainJson]


class RankJson(SplitJson):
    rank: int
    stage: int | None
    capture: str
    wait_us: float | None
    transfer_us: float | None


class RankSetJson(TypedDict):
    name: str | None
    rows: list[RankJson]
    waited_for: list[int]
    world_size: int | None
    verdict: VerdictJson


class RanksJson(RankSetJson):
    others: list[RankSetJson]


def run_json(run: RunAssessment) -> RunJson:
    stats, capture = run.stats, run.stats.capture
    return {
        **_split(run.split),
        "benchmark": capture.tested[0].label if capture.tested else None,
        "set_aside": _set_aside(capture),
        "verdict": verdict_json(run.verdict),
        "fixes": [fix_json(fix) for fix in run.fixes],
        "operators": _totals(capture, by_operator_type(capture)),
        "callers": _totals(capture, by_caller(capture, "operator")),
        "modules": _totals(capture, by_caller(capture, "module")),
        "lines": _totals(capture, by_caller(capture, "line")),
        "gaps": None if stats.gaps is None else gaps_json(stats.gaps, stats.host_wait),
        "collectives": collectives_json(stats.communication) if stats.communication else None,
        "steps": _steps(stats),
        "step_groups": [step_group_json(group) for group in stats.step_groups],
        "layers": layers_json(stats),
        "first_step_apart": stats.first_apart,
        "utilisation": utilisation_json(stats),
        "chains": [chain_json(chain) for chain in stats.chains],
    }


def _set_aside(capture: Capture) -> list[SetAsideJson]:
    return [
        {
            "kernel": kernel.label,
            "role": kernel.role.name.lower(),
            "launches": kernel.launches,
            "total_us": kernel.total_us,
        }
        for kernel in capture.kernels
        if kernel.role is not None and kernel.is_set_aside
    ]


def _steps(stats: RunStats) -> list[StepJson]:
    tokens: dict[int, int | None] = {}
    for group in stats.step_groups:
        tokens |= {each.step: each.tokens for each in group.steps}
    return [
        {
            "step": each.step,
            "inferred": stats.steps_inferred,
            "tokens": tokens.get(each.step),
            **_split(each.split),
        }
        for each in stats.steps
    ]


def ranks_json(job: JobAssessment) -> RanksJson:
    return {**_rank_set(job), "others": [_rank_set(each) for each in job.others]}


def _rank_set(job: JobAssessment) -> RankSetJson:
    return {
        "name": printable(job.ranks.name) or None,
        "rows": [_rank(row) for row in job.ranks.rows],
        "waited_for": [row.rank for row in job.ranks.waited_for],
        "world_size": job.ranks.world_size,
        "verdict": verdict_json(job.verdict),
    }


def fix_json(fix: Fix) -> FixJson:
    finding = fix.finding
    return {
        "rule_id": finding.rule_id,
        "lever": next(iter(finding.levers), None),
        "title": finding.title,
        "kernel": fix.kernel.label if fix.kernel else None,
        "saves_us": fix.saves_us,
        "gain": fix.gain,
        "severity": finding.severity,
        "confidence": finding.confidence,
        "first_step": finding.first_step,
        "replace_with": fix.replace_with,
    }


def _split(split: RunSplit) -> SplitJson:
    return {
        "span_us": split.span_us,
        "compute_pct": split.compute_pct,
        "communication_pct": split.communication_pct,
        "idle_pct": None if split.is_summed else split.idle_pct,
        "unrecorded_pct": split.unrecorded_pct,
        "compute_us": split.compute_us,
        "communication_us": split.communication_us,
        "idle_us": None if split.is_summed else split.idle_us,
        "devices": split.devices,
    }


def _totals(capture: Capture, totals: Sequence[LaunchTotal]) -> list[TotalJson]:
    return [
        {
            "name": total.name,
            "launches": total.launches,
            "total_us": total.total_us,
            "kernels": [
                {
                    "kernel": capture.kernels[part.kernel].label,
                    "shapes": capture.kernels[part.kernel].shapes,
                    "launches": part.launches,
                    "total_us": part.total_us,
                }
                for part in total.parts
            ],
        }
        for total in totals
    ]


def _rank(row: RankRow) -> RankJson:
    calls = row.communication
    return {
        "rank": row.rank,
        "stage": row.stage,
        "capture": printable(row.capture.path),
        **_split(row.split),
        "wait_us": calls.wait_us if calls else None,
        "transfer_us": calls.transfer_us if calls else None,
    }
