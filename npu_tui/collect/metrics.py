"""Which metrics a profiler has on a chip and in a release, and the ones that a recipe means."""

import difflib
from collections.abc import Iterable, Sequence

from npu_tui.collect.host import Host
from npu_tui.collect.profilers.profiler import Metric, Profiler
from npu_tui.model.chips import Chip
from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr


def families_text(families: Iterable[str]) -> str:
    return ", ".join(families).upper()


def offered_metrics(profiler: Profiler, chip: Chip | None, host: Host | None) -> tuple[Metric, ...]:
    """On a chip, or on any, and in the release that the host has."""
    if chip and chip.family not in profiler.families:
        return ()
    return tuple(metric for metric in profiler.metrics if not _refusal(profiler, metric, chip, host))


def _refusal(profiler: Profiler, metric: Metric, chip: Chip | None, host: Host | None) -> str | None:
    names = {"tool": profiler.name, "metric": metric.name}
    if chip and chip.family not in metric.families:
        chips = families_text(metric.families)
        return tr("{tool} has no {metric} on {chip}, only on {chips}", chip=chip.label, chips=chips, **names)
    if host and metric.spelling(host.tools.get(profiler.name)) is None:
        return tr("the installed {tool} has no {metric}; a later CANN may", **names)
    return None


def resolve_metrics(
    profiler: Profiler, names: Sequence[str], chip: Chip | None, host: Host | None, notes: list[str]
) -> tuple[str, ...]:
    """In the profiler's spelling and order, without those that another of them implies."""
    chosen = {_metric(profiler, name.strip(), chip, host).name for name in names if name.strip()}
    for metric in profiler.metrics:
        if metric.name in chosen and len(metric.implies) == 1:
            notes.append(tr("{metric} also collects {other}.", metric=metric.name, other=metric.implies[0]))
        if metric.caution and metric.name in profiler.covered(chosen):
            notes.append(tr(metric.caution))
        if metric.name in chosen and chip is None and not metric.is_common:
            chips = families_text(metric.families)
            notes.append(
                tr("The chip is unknown; {metric} works only on {chips}.", metric=metric.name, chips=chips)
            )
    if (default := profiler.metric("Default")) and default.name in chosen:
        chosen -= set(default.implies)
    if chosen:
        return tuple(metric.name for metric in profiler.metrics if metric.name in chosen)
    offered = {metric.name for metric in offered_metrics(profiler, None, host)}
    return tuple(name for name in profiler.default_metrics if name in offered)


def _metric(profiler: Profiler, name: str, chip: Chip | None, host: Host | None) -> Metric:
    if metric := profiler.metric(name):
        if refusal := _refusal(profiler, metric, chip, host):
            raise UsageError(refusal)
        return metric
    offered = {one.name.lower(): one.name for one in offered_metrics(profiler, chip, host)}
    names = {"tool": profiler.name, "name": repr(name)}
    if close := difflib.get_close_matches(name.lower(), offered, 1, 0.7):
        raise UsageError(
            tr("{tool} has no metric {name}; did you mean {close}?", close=offered[close[0]], **names)
        )
    listed = ", ".join(offered.values()) or tr("none")
    raise UsageError(tr("{tool} has no metric {name}; it has {metrics}", metrics=listed, **names))
