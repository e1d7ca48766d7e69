"""Communication that the profiler lists as compute: experts' dispatch and combine, and half of MC²."""

import re

import numpy as np

from npu_tui.model.operators import exchanges_tokens
from npu_tui.readers.application.tasks import Tasks
from npu_tui.readers.dialects.application import TaskRole

_TWIN = re.compile(r"(.+?)_?Aicpu(_?\d+)?")
"""By msprof's manual, an MC² operator is two tasks: its name computes, and that name + Aicpu communicates."""
_COLLECTIVE = re.compile(r"(?i)all_?(gather|reduce|to_?all)|reduce_?scatter")


def mark_fused_communication(work: Tasks) -> None:
    """Gives those tasks the role of a collective."""
    known = {head.name for head in work.heads} | {head.operator for head in work.heads}
    twins = {name for name in known if _is_twin(name, known)}
    communicates = [
        exchanges_tokens(head.operator or head.name) or head.name in twins or head.operator in twins
        for head in work.heads
    ]
    is_fused = np.array(communicates, bool)[work.head] & (work.role == TaskRole.KERNEL)
    work.role[is_fused] = TaskRole.COLLECTIVE


def _is_twin(name: str, known: set[str]) -> bool:
    match = _TWIN.fullmatch(name)
    return match is not None and (match[1] in known or bool(_COLLECTIVE.search(name)))
