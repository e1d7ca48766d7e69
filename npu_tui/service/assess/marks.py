"""The edits that the user has marked as done or tried, for each kernel of a project."""

import time
from collections.abc import Mapping

from msgspec import Struct

from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.errors import UsageError
from npu_tui.model.kernel_names import parse_name
from npu_tui.model.language import marked, tr
from npu_tui.model.project import project_of
from npu_tui.service.runs.names import run_with_id
from npu_tui.verdict.advice import levers
from npu_tui.verdict.packs import with_suggestion
from npu_tui.verdict.ranking import Hint
from npu_tui.verdict.result import Mark
from npu_tui.workspace.state import StateFile

DID_NOT_HELP = ("NOISE", "REVERT")
"""After these decisions, the edit that was offered counts as tried."""
_REASONS: dict[Mark, str] = {
    "done": marked("You marked it as done."),
    "tried": marked("You marked it as tried."),
}


class EditMarks(Struct):
    kernels: dict[str, dict[str, Mark]] = {}
    """By the kernel's name, and then by lever."""
    marked_at: dict[str, dict[str, float]] = {}
    """When each was marked, in seconds since the epoch."""

    def tried_since(self, kernel: Kernel, since: float) -> str | None:
        """The first lever that was marked as tried after that time."""
        name = lasting_name(kernel)
        marks, times = self.kernels.get(name, {}), self.marked_at.get(name, {})
        later = [lever for lever, at in times.items() if at > since and marks.get(lever) == "tried"]
        later = [lever for lever in later if lever in levers()]
        return min(later, key=times.__getitem__, default=None)

    def hints(self, kernel: Kernel) -> list[Hint]:
        """A lever that this version lacks is passed over."""
        own = self.kernels.get(lasting_name(kernel), {}) if self.kernels else {}
        known = {lever: mark for lever, mark in own.items() if lever in levers()}
        return [
            Hint(lever, reason=tr(_REASONS[mark]), done=True, marked=mark) for lever, mark in known.items()
        ]


_MARKS = StateFile("edits.json", EditMarks)


def lasting_name(kernel: Kernel) -> str:
    """Without the hash, the tiling key and the template arguments, which an edit may change.

    The kernels that their captures do not name count as one.
    """
    if not kernel.named:
        return ""
    spellings = parse_name(kernel.name).spellings
    return spellings[-1] if spellings else kernel.name


def project_of_capture(capture: Capture) -> str:
    """The one whose marks hold for it."""
    run = run_with_id(capture.run_id)
    if run is None or run.packed_on:
        return project_of()
    from npu_tui.service.runs.projects import project_of_run

    return project_of_run(run) or project_of()


def read_marks(project: str) -> EditMarks:
    return _MARKS.read(project) or EditMarks()


def write_marks(project: str, kernel: Kernel, changes: Mapping[str, Mark | None]) -> None:
    """By lever. None takes its mark away."""
    for mark in {*changes.values()} - {None, *_REASONS}:
        raise UsageError(tr("an edit is marked as done or tried, not as {mark}", mark=repr(mark)))
    for lever in changes.keys() - levers().keys():
        raise UsageError(
            with_suggestion(tr("unknown lever {name}", name=repr(lever)), lever, sorted(levers()))
        )
    name = lasting_name(kernel)

    def changed(marks: EditMarks) -> EditMarks:
        merged = {**marks.kernels.get(name, {}), **changes}
        kept = {lever: mark for lever, mark in merged.items() if mark}
        times = marks.marked_at.get(name, {}) | dict.fromkeys(changes, time.time())
        kept_times = {lever: at for lever, at in times.items() if lever in kept}
        return EditMarks(marks.kernels | {name: kept}, marks.marked_at | {name: kept_times})

    _MARKS.change(project, changed)
