"""Reading a program's output for what its exit status does not tell."""

import re
import sys
from collections.abc import Sequence

from msgspec import Struct

from npu_tui.model.language import marked, tr
from npu_tui.model.text import printable

APPLICATION_FAILED = "application_failed"
_QUOTED_CHARACTERS = 200
_CAUSE = re.compile(r"\w*error: |overflow", re.IGNORECASE)
_COMPLAINT = re.compile(r"error\b|failed|cannot |not found|mismatch", re.IGNORECASE)
_CLOSING = re.compile(
    "Get profiling data failed|Running task failed, data|Profiling data parse failed. Please"
    "|skipped: not selected"
)
"""msopprof prints these whatever went wrong."""
_PASSED_OVER = re.compile(r"Kernel (.{1,1024}?) skipped: not selected via --kernel-name")
_MOST_PASSED_OVER = 100_000


class Sign(Struct, frozen=True):
    pattern: str
    """Matches within one line."""
    code: str
    meaning: str
    """A `marked` sentence: the reason if the run has no data, and a warning if it has.

    `{line}` is the line that matched, and `{output}` the profiler's output folder.
    """


_RECORDS = r"(?:data|records?|samples?|events?)"
_LOST_RECORDS = (
    rf"\b(?:lose|loses|losing|lost|loss of|discard\w*|dropp\w+|truncat\w+)(?: \w+){{0,4}} {_RECORDS}\b"
    rf"|\b{_RECORDS}(?: \w+){{0,4}} (?:lost|discarded|dropped|truncated|overwritten)\b|\bdata loss\b"
)
RUNTIME_SIGNS = (
    Sign("Biu perf data loss detected", "data_loss", marked("The NPU lost timeline data.")),
    # Releases word it in many ways. The tag keeps out what an application prints, such as its training loss.
    Sign(
        rf"\[(?:WARN|WARNING|ERROR)\].{{0,300}}?(?i:{_LOST_RECORDS})",
        "data_loss",
        marked("The profiler warned of lost data: {line}"),
    ),
)
"""Any profiler may print these."""


class SignWatch:
    """Keeps the first line that shows each kind of sign."""

    def __init__(self, signs: Sequence[Sign]) -> None:
        self._signs = signs
        self._seen: dict[str, tuple[Sign, str]] = {}
        self.passed_over: list[str] = []
        """The binary's name of each launch that msopprof's filter did not match, in order."""

    def read(self, text: str) -> None:
        if len(self.passed_over) < _MOST_PASSED_OVER:
            self.passed_over += map(sys.intern, _PASSED_OVER.findall(text))
        for sign in self._signs:
            if sign.code not in self._seen and (match := re.search(sign.pattern, text)):
                start = text.rfind("\n", 0, match.start()) + 1
                self._seen[sign.code] = sign, _quoted(text[start:].partition("\n")[0])

    def meanings(self, output: object) -> dict[str, str]:
        """By code, in the order of the signs."""
        seen = sorted(self._seen.values(), key=lambda each: self._signs.index(each[0]))
        return {sign.code: tr(sign.meaning, line=line, output=output) for sign, line in seen}


def telling_line(lines: Sequence[str]) -> str:
    """A sentence that quotes the likely cause; empty if no line names one.

    A compiler's first error is the cause, and the last line is only `make` giving up.
    """
    lines = [line for line in lines if not _CLOSING.search(line)]
    causes = filter(_CAUSE.search, lines)
    complaints = filter(_COMPLAINT.search, reversed(lines))
    line = next(causes, None) or next(complaints, None)
    return tr("The log says: {line}", line=_quoted(line)) if line else ""


def _quoted(line: str) -> str:
    return printable(line.strip()[:_QUOTED_CHARACTERS])
