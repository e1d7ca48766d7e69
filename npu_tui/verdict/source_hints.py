"""What a kernel's source says of each lever, as evidence for the ranking."""

from collections.abc import Callable
from pathlib import PurePosixPath

from npu_tui.model.language import in_sequence, tr
from npu_tui.model.text import printable
from npu_tui.source.evidence import LeverEvidence, SourcePlace, SourceReading
from npu_tui.verdict.advice import levers
from npu_tui.verdict.ranking import Hint
from npu_tui.verdict.result import EditPlace

_CUE_FACTOR = 6
"""Twice a strong clue in the capture, which only suggests what a cue shows. 3 and 12 rank almost alike."""

Mask = Callable[[str], str]


def file_name(file: str) -> str:
    """An operator's tiling in `op_host` has the same file name as its kernel."""
    path = PurePosixPath(file)
    return f"op_host/{path.name}" if path.parent.name == "op_host" else path.name


def place_name(place: EditPlace | SourcePlace) -> str:
    return printable(f"{file_name(place.file)}:{place.line}")


def source_hints(reading: SourceReading, mask: Mask) -> list[Hint]:
    """`mask` hides the secrets in a line of code."""
    return [_hint(name, evidence, mask) for name, evidence in reading.levers.items() if name in levers()]


def _hint(lever: str, evidence: LeverEvidence, mask: Mask) -> Hint:
    if proof := evidence.in_place:
        read = tr("It was read at {place}.", place=place_name(proof.place))
        return Hint(lever, reason=in_sequence((proof.reason, read)), done=True)
    places = tuple(_masked(place, mask) for place in evidence.places)
    if evidence.cue:
        return Hint(lever, _CUE_FACTOR, evidence.cue.reason, places)
    return Hint(lever, places=places)


def _masked(place: SourcePlace, mask: Mask) -> EditPlace:
    return EditPlace(printable(place.file), place.line, mask(place.text), tuple(map(mask, place.numbers)))
