"""One broken file must not hide the rest of a capture."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import ParamSpec, TypeVar

from npu_tui.model.errors import InputError
from npu_tui.model.language import tr
from npu_tui.model.text import printable
from npu_tui.model.warnings import CaptureWarning, distinct

P = ParamSpec("P")
T = TypeVar("T")

_MOST_OF_ONE_CODE = 20


def unreadable(error: InputError, code: str = "file_unreadable") -> CaptureWarning:
    return CaptureWarning(
        code, printable(tr("Skipped {file}: {reason}", file=error.path, reason=error.reason))
    )


class WarningLog:
    """Collects the warnings of one read, and turns a file's failure into one of them."""

    def __init__(self) -> None:
        self._warnings: list[CaptureWarning] = []
        self.errors: list[InputError] = []

    @property
    def warnings(self) -> tuple[CaptureWarning, ...]:
        """Each once. A flood of one kind ends in a count."""
        kept, seen = [], Counter[str]()
        for warning in distinct(self._warnings):
            seen[warning.code] += 1
            if seen[warning.code] <= _MOST_OF_ONE_CODE:
                kept.append(warning)
        for code, count in seen.items():
            if (more := count - _MOST_OF_ONE_CODE) > 0:
                message = tr("And {count} more of this kind ({code}).", count=f"{more:,}", code=code)
                kept.append(CaptureWarning(code, message, more))
        return tuple(kept)

    def warn(self, code: str, message: str, count: int = 1) -> None:
        self._warnings.append(CaptureWarning(code, printable(message), count))

    def extend(self, warnings: Iterable[CaptureWarning]) -> None:
        self._warnings.extend(warnings)

    def skip(self, error: InputError, code: str = "file_unreadable") -> None:
        self.errors.append(error)
        self._warnings.append(unreadable(error, code))

    def first_error(self, path: str, otherwise: str) -> InputError:
        """What to raise when nothing could be read."""
        return self.errors[0] if self.errors else InputError(path, otherwise)

    def attempt(self, read: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | None:
        try:
            return read(*args, **kwargs)
        except InputError as error:
            self.skip(error)
            return None
