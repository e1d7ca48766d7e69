"""The older `msopgen sim`: cycles under a header that says ms. A wait is only its last cycle."""

import re

from npu_tui.readers.dialects.dialect import Dialect, Survey, on_core
from npu_tui.readers.dialects.instructions import instruction_kind

_SUB_CORE = re.compile(r"core\d+_(cube|vec)core\d+", re.IGNORECASE)
_CORE = re.compile(r"core\d+", re.IGNORECASE)


def _recognises(survey: Survey) -> bool:
    # A plain `core0` is also the newer simulator's name for a 310P core, but that writes `pc_addr`.
    return survey.has_process(_SUB_CORE) or (survey.has_process(_CORE) and "addr" in survey.hints)


DIALECT = Dialect(
    name="dump2trace",
    producer="msopgen sim",
    unit="cycles",
    recognises=_recognises,
    place=lambda track, hint: on_core(track.process, track.thread),
    kind=instruction_kind,
    mode="simulator",
    spans_kernel=True,
    has_flags=True,
)
