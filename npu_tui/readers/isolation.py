"""One broken file must not hide the rest of a capture."""

from collections.abc import Callable, Iterable
from typing import ParamSpec, TypeVar

from npu_tui.model.errors import InputError
from npu_tui.model.text import printable
from npu_tui.model.warnings import CaptureWarning, distinct

P = ParamSpec("P")
T = TypeVar("T")


def unreadable(error: InputError) -> CaptureWarning:
    return CaptureWarning("file_unreadable", printable(f"Skipped {error}"))


class Log:
    """Collects the warnings of one read, and turns a file's failure into one of them."""

    def __init__(self) -> None:
        self._warnings: list[CaptureWarning] = []
        self.errors: list[InputError] = []

    @property
    def warnings(self) -> tuple[CaptureWarning, ...]:
        return distinct(self._warnings)

    def warn(self, code: str, message: str, count: int = 1) -> None:
        self._warnings.append(CaptureWarning(code, printable(message), count))

    def extend(self, warnings: Iterable[CaptureWarning]) -> None:
        self._warnings.extend(warnings)

    def skip(self, error: InputError) -> None:
        self.errors.append(error)
        self._warnings.append(unreadable(error))

    def attempt(self, read: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | None:
        try:
            return read(*args, **kwargs)
        except InputError as error:
            self.skip(error)
            return None
