"""Failures that a user can act on. Each is one line, and carries the exit status of the command."""

from os import PathLike

from npu_tui.model.language import tr


class NpuTuiError(Exception):
    """The base of every error that is reported as a message instead of a traceback."""

    exit_code = 3


class UsageError(NpuTuiError):
    """An argument is wrong."""

    exit_code = 2


class InputError(NpuTuiError):
    """A file or folder cannot be read."""

    def __init__(self, path: str | PathLike[str], reason: str) -> None:
        super().__init__(path, reason)
        self.path = str(path)
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}"


class IncomparableError(NpuTuiError):
    """Two runs were measured under conditions that make a speed-up meaningless."""

    can_force = False
    """They would be compared with `force`."""


class CollectionError(NpuTuiError):
    """A profiler run produced no readable data."""

    exit_code = 4


class Cancelled(NpuTuiError):
    """The cancel token was set."""

    exit_code = 130

    def __str__(self) -> str:
        return tr("cancelled")
