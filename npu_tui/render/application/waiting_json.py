"""A run's idle gaps and collectives as JSON."""

from typing import Literal, TypedDict

from msgspec import Struct

from npu_tui.analysis.application.collectives import CommunicationSplit
from npu_tui.analysis.application.gaps import GapCause, IdleGap, IdleGaps
from npu_tui.analysis.application.host_waits import HostWait
from npu_tui.model.trace import PS_PER_US
from npu_tui.render.document.json import copied

_LARGEST_LISTED = 20
CauseId = Literal["python_late", "launch_late", "queued", "unknown"]
_CAUSE_IDS: dict[GapCause, CauseId] = {
    GapCause.PYTHON_LATE: "python_late",
    GapCause.LAUNCH_LATE: "launch_late",
    GapCause.QUEUED: "queued",
    GapCause.UNKNOWN: "unknown",
}


class GapJson(TypedDict):
    start_us: float
    length_us: float
    cause: CauseId
    kernel: str | None
    operator: str | None


class GapsJson(TypedDict):
    count: int
    python_late_us: float
    launch_late_us: float
    queued_us: float
    unknown_us: float
    host_call: str | None
    host_call_us: float | None
    largest: list[GapJson]


class CollectiveJson(TypedDict):
    name: str
    step: int | None
    duration_us: float
    exposed_us: float
    wait_us: float | None
    transfer_us: float | None
    bytes: int | None
    gb_per_s: float | None


class CollectivesJson(Struct):
    count: int
    total_us: float
    wait_us: float | None
    transfer_us: float | None
    unknown_us: float
    inferred_wait_us: float
    bytes: int | None
    gb_per_s: float | None
    largest: list[CollectiveJson]


def gaps_json(gaps: IdleGaps, wait: HostWait | None) -> GapsJson:
    return {
        "count": len(gaps),
        "python_late_us": gaps.total_us(GapCause.PYTHON_LATE),
        "launch_late_us": gaps.total_us(GapCause.LAUNCH_LATE),
        "queued_us": gaps.total_us(GapCause.QUEUED),
        "unknown_us": gaps.total_us(GapCause.UNKNOWN),
        "host_call": wait.call if wait else None,
        "host_call_us": wait.idle_us if wait else None,
        "largest": [_gap(gap) for gap in gaps.largest(_LARGEST_LISTED)],
    }


def _gap(gap: IdleGap) -> GapJson:
    return {
        "start_us": gap.start / PS_PER_US,
        "length_us": gap.length_us,
        "cause": _CAUSE_IDS[gap.cause],
        "kernel": gap.kernel,
        "operator": gap.operator,
    }


def collectives_json(calls: CommunicationSplit) -> CollectivesJson:
    largest: list[CollectiveJson] = [
        {
            "name": each.call.name,
            "step": each.call.step,
            "duration_us": each.call.duration_us,
            "exposed_us": each.exposed_us,
            "wait_us": each.wait_us,
            "transfer_us": each.transfer_us,
            "bytes": each.call.bytes,
            "gb_per_s": each.gb_per_s,
        }
        for each in calls.calls[:_LARGEST_LISTED]
    ]
    return copied(CollectivesJson, calls, count=len(calls.calls), largest=largest)
