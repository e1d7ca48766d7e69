"""What every format says about a critical path, a what-if and a loop."""

from collections import Counter

from npu_tui.analysis.dependencies.chains import short_frame
from npu_tui.analysis.dependencies.loops import OUTLIER_SHARE
from npu_tui.analysis.source import user_frame
from npu_tui.model.text import counted
from npu_tui.model.trace import Trace
from npu_tui.model.units import percent, ticks, times
from npu_tui.service.dependencies import CriticalPath, Loop, WhatIf

PAUSES = {
    "sync": "(flags, hand-over)",
    "stall": "(scalar stalls)",
    "launch": "(core starts late)",
    "scheduling": "(between tasks)",
    "unexplained": "(unexplained)",
}
_CORES_NAMED = 3


def path_summary(trace: Trace, path: CriticalPath) -> str:
    share = f"{ticks(trace, path.length)} of {ticks(trace, path.span)} ({percent(path.explained_pct)})"
    if not trace.has_pipes:
        return f"The longest chain of tasks is {share}."
    cores = ", ".join(path.cores) if len(path.cores) <= _CORES_NAMED else counted(len(path.cores), "core")
    return f"Work on the path explains {share}, on {cores}." if cores else f"The path explains {share}."


def by_line(trace: Trace, path: CriticalPath, *, with_folders: bool = False) -> dict[str, int]:
    """By the user's source line, longest first. Work that has none is left out."""
    totals: Counter[str] = Counter()
    for code, time in path.by_code.items():
        totals[user_frame(trace.codes[code])] += time
    del totals[""]
    # Two files of one name keep their folders.
    names = Counter(map(short_frame, totals))
    return {
        frame if with_folders or names[short_frame(frame)] > 1 else short_frame(frame): time
        for frame, time in totals.most_common()
    }


def matching_notes(path: CriticalPath) -> list[str]:
    """What was matched, then a sentence for each thing that was not."""
    matching = path.matching
    found = [counted(n, noun) for n, noun in ((matching.flags, "flag pair"), (matching.links, "link")) if n]
    inferred = (
        f"; {matching.inferred_waits:,} tied by time to the pipe named" if matching.inferred_waits else ""
    )
    missing = (
        (matching.unmatched_waits, "wait", f"without a set{inferred}"),
        (matching.unmatched_sets, "set", "without a wait"),
        (matching.unmatched_links, "link", "without an end, or backwards in time"),
        (path.cycles, "circular wait", "cut: the trace may be damaged"),
    )
    return [
        f"Matched {' and '.join(found) or 'nothing'}.",
        *(f"{counted(count, noun)} {what}." for count, noun, what in missing if count),
    ]


def what_if_headline(result: WhatIf) -> str:
    changes = ", ".join(map(str, result.changes)) or "Unchanged"
    if result.speedup is not None:
        return f"{changes}: predicted {times(result.speedup)}"
    if bounds := result.speedup_bounds:
        return f"{changes}: bounds {times(bounds[0])} to {times(bounds[1])}"
    return f"{changes}: no prediction"


def what_if_facts(trace: Trace, result: WhatIf) -> list[tuple[str, str]]:
    facts = [("Recorded", ticks(trace, result.recorded))]
    if result.predicted is not None:
        facts.append(("Predicted", ticks(trace, result.predicted)))
    if result.time_bounds:
        facts += zip(
            ("At best", "At worst"), (ticks(trace, time) for time in result.time_bounds), strict=True
        )
    if result.next_bottleneck:
        facts.append(("Next bottleneck", result.next_bottleneck))
    if result.replay_error_pct is not None:
        facts.append(("Replay error", f"{result.replay_error_pct:.1f}%"))
    return facts


def outlier_note(loop: Loop) -> str:
    if not loop.outlier_count:
        return f"Every iteration is within {OUTLIER_SHARE:.0%} of the period."
    return f"{counted(loop.outlier_count, 'outlier')}, over {OUTLIER_SHARE:.0%} from the period:"
