"""The table of patterns: where an edit is made, what calls for it, and what shows that it is in place."""

from collections import defaultdict

from npu_tui.model.language import tr
from npu_tui.source.evidence import LeverEvidence, Sighting, SourcePlace
from npu_tui.source.outline import Outline
from npu_tui.source.patterns import addresses, compute, copies, cores, matmul, overlap, scalar, waits

PATTERNS = (
    *matmul.PATTERNS,
    *overlap.PATTERNS,
    *waits.PATTERNS,
    *copies.PATTERNS,
    *addresses.PATTERNS,
    *cores.PATTERNS,
    *compute.PATTERNS,
    *scalar.PATTERNS,
)
MOST_PLACES = 3
_LIBRARY_FOLDER = "/include/catlass/"


def lever_evidence(outline: Outline) -> dict[str, LeverEvidence]:
    """The places of cues come first. A cue overrules a sign that the edit is in place."""
    places: dict[str, list[SourcePlace]] = defaultdict(list)
    sightings: dict[tuple[str, str], Sighting] = {}
    for pattern in sorted(PATTERNS, key=lambda pattern: pattern.kind != "cue"):
        if outline.written_in not in pattern.examples:
            continue
        if not (found := _distinct([place for place in pattern.find(outline) if place.file])):
            continue
        for lever in pattern.levers.split():
            places[lever] += [] if pattern.kind == "in-place" else found
            sighting = Sighting(pattern.find.__name__, tr(pattern.reason), found[0])
            sightings.setdefault((lever, pattern.kind), sighting)
    return {
        lever: LeverEvidence(
            places=tuple(_distinct(found)),
            cue=sightings.get((lever, "cue")),
            in_place=None if (lever, "cue") in sightings else sightings.get((lever, "in-place")),
        )
        for lever, found in places.items()
    }


def _distinct(places: list[SourcePlace]) -> list[SourcePlace]:
    by_line: dict[tuple[str, int], SourcePlace] = {}
    for place in places:
        by_line.setdefault((place.file, place.line), place)
    own = [place for place in by_line.values() if _LIBRARY_FOLDER not in place.file]
    return (own or list(by_line.values()))[:MOST_PLACES]
