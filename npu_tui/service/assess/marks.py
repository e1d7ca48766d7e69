"""The edits that the user has marked as done or tried, for each kernel of a project."""

from collections.abc import Mapping

from msgspec import Struct

from npu_tui.model.capture import Kernel
from npu_tui.model.errors import UsageError
from npu_tui.model.kernel_names import parse_name
from npu_tui.model.language import marked, tr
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
        return EditMarks(marks.kernels | {name: {lever: mark for lever, mark in merged.items() if mark}})

    _MARKS.change(project, changed)
