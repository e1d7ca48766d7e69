"""The edit that a comparison shows not to have helped."""

import os
from contextlib import suppress

from npu_tui.model.capture import Capture
from npu_tui.service.assess.marks import DID_NOT_HELP, project_of_capture, read_marks
from npu_tui.service.compare.comparison import Comparison, Pair
from npu_tui.service.runs.names import run_with_id
from npu_tui.verdict.advice import levers, remedy_of
from npu_tui.verdict.result import Done, Edit


def failed_pair(comparison: Comparison, kernel_name: str) -> Pair | None:
    """One of this kernel, if none of its cases got faster. No edit lies between kernels of a capture."""
    own = [pair for pair in comparison.pairs if pair.new_kernel.name == kernel_name]
    if own and not is_within_a_capture(own[0]) and all(pair.decision in DID_NOT_HELP for pair in own):
        return own[0]
    return None


def is_within_a_capture(pair: Pair) -> bool:
    """As a kernel and its reference are."""
    return (
        pair.base_launch[0].path == pair.new_launch[0].path and pair.base_kernel.name != pair.new_kernel.name
    )


def offered_edit(pair: Pair) -> Edit | Done | None:
    """What led the baseline's advice when the new run was measured. It is `Done` if it was marked since."""
    capture = pair.new_launch[0]
    marks = read_marks(project_of_capture(capture))
    if lever := marks.tried_since(pair.new_kernel, _measured_at(capture)):
        # The pair's verdicts may be older than the mark.
        return Done(lever, "", levers()[lever].title_in(pair.base.verdict.written_in), "tried")
    hints = marks.hints(pair.new_kernel)
    marked = {remedy_of(hint.lever) for hint in hints}
    return next((edit for edit in pair.base.verdict.edits if remedy_of(edit.lever) not in marked), None)


def _measured_at(capture: Capture) -> float:
    if run := run_with_id(capture.run_id):
        return run.saved.timestamp()
    with suppress(OSError):
        return os.path.getmtime(capture.path)
    return 0
