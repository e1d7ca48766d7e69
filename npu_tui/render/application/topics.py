"""What there is to say of a whole run, in the order of the report and of the explorer's Model view."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from npu_tui.model.language import marked
from npu_tui.render.application.breakdown import Breakdown
from npu_tui.render.application.fixes import fix_breakdown
from npu_tui.render.application.splits import rank_breakdown
from npu_tui.render.application.steps import layer_breakdown, step_breakdown
from npu_tui.render.application.totals import avoidable_breakdown, caller_breakdown, type_breakdown
from npu_tui.render.application.waiting import communication_breakdown, idle_breakdown
from npu_tui.service.assess.application import RunAssessment


class Topic(NamedTuple):
    tab: str
    title: str
    breakdown: Callable[[RunAssessment], Breakdown[Any] | None]
    """None where the capture has nothing on it."""
    reported: int
    """The rows that a report lists."""


def _ranks(run: RunAssessment) -> Breakdown[Any] | None:
    return rank_breakdown(run.stats.job) if run.stats.job else None


TOPICS = {
    "fixes": Topic(marked("Fixes"), marked("What to fix first"), fix_breakdown, 10),
    "ranks": Topic(marked("Ranks"), marked("Ranks"), _ranks, 64),
    "steps": Topic(marked("Steps"), marked("Steps"), step_breakdown, 10),
    "layer": Topic(marked("Layer"), marked("A typical layer"), layer_breakdown, 70),
    "types": Topic(marked("Types"), marked("By operator type"), type_breakdown, 10),
    "callers": Topic(
        marked("Callers"), marked("By framework operator"), partial(caller_breakdown, "operator"), 5
    ),
    "modules": Topic(marked("Modules"), marked("By module"), partial(caller_breakdown, "module"), 5),
    "lines": Topic(marked("Lines"), marked("By Python line"), partial(caller_breakdown, "line"), 5),
    "avoidable": Topic(marked("Avoidable"), marked("Avoidable work"), avoidable_breakdown, 5),
    "idle": Topic(marked("Idle"), marked("Why the device idles"), idle_breakdown, 3),
    "communication": Topic(marked("Collectives"), marked("Waiting or sending"), communication_breakdown, 5),
}
"""By the id that a finding's `Location.topic` holds."""
