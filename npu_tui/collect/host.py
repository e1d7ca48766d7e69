"""What a host offers for collecting."""

from msgspec import Struct

from npu_tui.model.chips import Chip

VISIBLE_DEVICES = "ASCEND_RT_VISIBLE_DEVICES"


class Installed(Struct, frozen=True):
    """A profiler that was found."""

    program: tuple[str, ...]
    """The start of its command line."""
    help: str = ""
    """Its `--help`, which tells what this release takes."""
    version: str | None = None
    metrics: str = ""
    """Its list of metrics, if that is no part of its help."""


class Host(Struct, frozen=True, eq=False, kw_only=True):
    environment: dict[str, str] = {}
    """The user's, after CANN's set_env.sh if that had to be sourced."""
    set_env: str | None = None
    sourced: bool = False
    cann_home: str | None = None
    cann_version: str | None = None
    tools: dict[str, Installed] = {}
    """By the profiler's name; only those that were found."""
    devices: tuple[int, ...] = ()
    """The physical ids of the NPUs. A recipe's device counts among them from 0, as the runtime does."""
    chip: Chip | None = None
    simulator_socs: tuple[str, ...] = ()
    machine: str = "x86_64"
    problems: tuple[str, ...] = ()
    """What went wrong while looking."""

    def __repr__(self) -> str:
        # The environment may hold secrets, and a repr ends up in logs.
        return f"Host(cann_home={self.cann_home!r}, tools={list(self.tools)}, devices={self.devices})"
