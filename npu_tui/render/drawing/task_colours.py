"""Tasks are coloured by their name, in colours that no pipe has."""

from collections import Counter

from npu_tui.analysis.tasks import TaskStats
from npu_tui.model.language import tr
from npu_tui.render.document.blocks import Span

TASK_ROLES = ("task1", "task2", "task3", "task4")
_LONGEST_NAME = 24


def task_colours(tasks: TaskStats | None) -> dict[str, str]:
    """The roles of the names that take the most time. All other tasks keep the role `task`."""
    return dict(zip(_names_by_time(tasks), TASK_ROLES, strict=False))


def _names_by_time(tasks: TaskStats | None) -> list[str]:
    times: Counter[str] = Counter()
    for total in tasks.totals if tasks else ():
        times[total.name] += total.total
    return [name for name, _ in times.most_common()]


def task_legend(tasks: TaskStats | None, width: int = 120) -> tuple[Span, ...]:
    """Names are cut short so that every colour is explained within about `width` characters."""
    entries = list(task_colours(tasks).items())
    if len(_names_by_time(tasks)) > len(entries):
        entries.append((tr("others"), "task"))
    room = max(4, min(_LONGEST_NAME, width // max(1, len(entries)) - len("█   ")))
    legend = []
    for name, role in entries:
        shown = name if len(name) <= room else f"{name[: room // 2]}…{name[room // 2 + 1 - room :]}"
        legend += [Span("█ ", role), Span(f"{shown}  ", "muted")]
    return tuple(legend)
