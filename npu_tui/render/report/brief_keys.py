"""The keys of the brief report. They are named as in the full one."""

from typing import Literal, TypedDict

from npu_tui.analysis.floor.least_time import Bound
from npu_tui.render.application.step_json import UtilisationJson
from npu_tui.render.kernel.verdict_json import BudgetPartJson
from npu_tui.verdict.result import Confidence, Outcome, Severity


class BriefAdviceJson(TypedDict):
    lever: str
    title: str
    text: str | None


class BriefFindingJson(TypedDict):
    rule_id: str
    title: str
    sentence: str
    severity: Severity
    confidence: Confidence
    ceiling: float | None
    advice: list[BriefAdviceJson]
    doubt: str | None


class BriefFixJson(BriefFindingJson):
    kernel: str | None
    saves_us: float | None
    gain: float | None
    replace_with: str | None


class BriefPlaceJson(TypedDict):
    file: str
    line: int
    text: str
    numbers: list[str]


class BriefEditJson(BriefAdviceJson):
    rule_id: str
    places: list[BriefPlaceJson]


class BriefDoneJson(TypedDict):
    lever: str
    reason: str


class BriefVerdictJson(TypedDict):
    verdict: Outcome
    headline: str
    reason: str | None
    findings: list[BriefFindingJson]
    edits: list[BriefEditJson]
    done: list[BriefDoneJson]
    source_note: str | None


class BriefFloorJson(TypedDict):
    us: float
    bound: Bound
    reached_pct: float | None


class BriefLineJson(TypedDict):
    line: str
    share_pct: float | None
    text: str | None


class BriefTracedJson(TypedDict):
    time: float
    unit: str


class BriefKernelJson(TypedDict):
    label: str
    duration_us: float | None
    traced: BriefTracedJson | None
    launches: int
    floor: BriefFloorJson | None
    no_floor: str | None
    budget: list[BudgetPartJson]
    verdict: BriefVerdictJson
    lines: list[BriefLineJson]


class BriefRunJson(TypedDict):
    capture: str
    benchmark: str | None
    span_us: float
    compute_pct: float
    communication_pct: float
    idle_pct: float | None
    summary: list[str]
    """The typical step and the use of the chip, in words."""
    utilisation: UtilisationJson | None
    verdict: BriefVerdictJson
    fixes: list[BriefFixJson]


class BriefRanksJson(TypedDict):
    count: int
    waited_for: list[int]
    verdict: BriefVerdictJson


class BriefWarningJson(TypedDict):
    code: str
    message: str


class ReportBriefJson(TypedDict):
    schema: Literal["npu-tui.report-brief/1"]
    synthetic: bool
    ranks: BriefRanksJson | None
    run: BriefRunJson | None
    kernels: list[BriefKernelJson]
    kernel_count: int
    warnings: list[BriefWarningJson]
    warning_count: int
    next: str
    next_reason: str
