"""How to collect a run again."""

from msgspec import Struct


class Recipe(Struct, frozen=True, kw_only=True):
    """Stored with saved runs: a new field needs a default. None leaves the choice to the profiler."""

    command: tuple[str, ...]
    """The application and its arguments; for PyPTO, the build folder."""
    tool: str | None = None
    """None picks the best profiler that the host and chip support."""
    folder: str | None = None
    environment: dict[str, str] = {}
    build: str | None = None
    """A shell command, run first."""
    soc: str | None = None
    kernel: str | None = None
    metrics: tuple[str, ...] = ()
    launches: int | None = None
    warm_up: int | None = None
    device: int | None = None
    time_limit_s: float | None = None
    options: tuple[str, ...] = ()
    """More flags for the profiler, such as `--launch-skip-before-match=2`."""
    cases: str | None = None
    """A cases.csv. Its columns fill the `{name}` placeholders of the command, once per row."""
    script: str | None = None
    """PyPTO's `incore_profile.py`, where it is not found by itself."""
    offered: tuple[str, ...] = ()
    """Metrics that were suggested before. One that the user took out again is not suggested twice."""
