"""What every format says about a critical path, a what-if and a loop."""

from collections import Counter
from collections.abc import Iterator

from npu_tui.analysis.dependencies.chains import short_frame
from npu_tui.analysis.dependencies.loops import OUTLIER_SHARE
from npu_tui.analysis.source import user_frame
from npu_tui.model.language import marked, tr, trn
from npu_tui.model.trace import Trace
from npu_tui.model.units import percent, ticks, times
from npu_tui.service.assess.dependencies import CriticalPath, Loop, WhatIf

PAUSES = {
    "sync": marked("(flags, hand-over)"),
    "stall": marked("(scalar stalls)"),
    "launch": marked("(core starts late)"),
    "scheduling": marked("(between tasks)"),
    "unexplained": marked("(unexplained)"),
}
_CORES_NAMED = 3


def path_summary(trace: Trace, path: CriticalPath) -> str:
    figures = {
        "work": ticks(trace, path.length),
        "span": ticks(trace, path.span),
        "share": percent(path.explained_pct),
    }
    if not trace.has_pipes:
        return tr("The longest chain of tasks is {work} of {span} ({share}).", **figures)
    if not path.cores:
        return tr("The path explains {work} of {span} ({share}).", **figures)
    cores = ", ".join(path.cores)
    if len(path.cores) > _CORES_NAMED:
        cores = trn("{count} core", "{count} cores", len(path.cores))
    return tr("Work on the path explains {work} of {span} ({share}), on {cores}.", cores=cores, **figures)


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
    flags = trn("{count} flag pair", "{count} flag pairs", matching.flags)
    links = trn("{count} link", "{count} links", matching.links)
    if matching.flags and matching.links:
        matched = tr("Matched {flags} and {links}.", flags=flags, links=links)
    elif matching.flags or matching.links:
        matched = tr("Matched {edges}.", edges=flags if matching.flags else links)
    else:
        matched = tr("Matched nothing.")
    return [matched, *_unmatched(path)]


def _unmatched(path: CriticalPath) -> Iterator[str]:
    matching = path.matching
    if count := matching.unmatched_waits:
        yield trn("{count} wait without a set.", "{count} waits without a set.", count)
    if count := matching.inferred_waits:
        yield tr("Of those, {count} tied by time to the pipe named.", count=f"{count:,}")
    if count := matching.unmatched_sets:
        yield trn("{count} set without a wait.", "{count} sets without a wait.", count)
    if count := matching.unmatched_links:
        yield trn(
            "{count} link without an end, or backwards in time.",
            "{count} links without an end, or backwards in time.",
            count,
        )
    if count := path.cycles:
        yield trn(
            "{count} circular wait cut: the trace may be damaged.",
            "{count} circular waits cut: the trace may be damaged.",
            count,
        )


def what_if_headline(result: WhatIf) -> str:
    changes = ", ".join(map(str, result.changes)) or tr("Unchanged")
    if result.speedup is not None:
        return tr("{changes}: predicted {gain}", changes=changes, gain=times(result.speedup))
    if bounds := result.speedup_bounds:
        return tr(
            "{changes}: bounds {low} to {high}", changes=changes, low=times(bounds[0]), high=times(bounds[1])
        )
    return tr("{changes}: no prediction", changes=changes)


def what_if_facts(trace: Trace, result: WhatIf) -> list[tuple[str, str]]:
    facts = [(tr("Recorded"), ticks(trace, result.recorded))]
    if result.predicted is not None:
        facts.append((tr("Predicted"), ticks(trace, result.predicted)))
    if result.time_bounds:
        best, worst = result.time_bounds
        facts += [(tr("At best"), ticks(trace, best)), (tr("At worst"), ticks(trace, worst))]
    if result.next_bottleneck:
        facts.append((tr("Next bottleneck"), result.next_bottleneck))
    if result.replay_error_pct is not None:
        facts.append((tr("Replay error"), f"{result.replay_error_pct:.1f}%"))
    return facts


def outlier_note(loop: Loop) -> str:
    share = percent(100 * OUTLIER_SHARE)
    if not loop.outlier_count:
        return tr("Every iteration is within {share} of the period.", share=share)
    return trn(
        "{count} outlier, over {share} from the period:",
        "{count} outliers, over {share} from the period:",
        loop.outlier_count,
        share=share,
    )
