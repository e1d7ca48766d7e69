"""What the command line asked the explorer for."""

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Request:
    paths: tuple[str, ...] = ()
    kernel: str | None = None
    soc: str | None = None
    facts: dict[str, float] = field(default_factory=dict)
    packs: tuple[str, ...] = ()
    use_cache: bool = True
    on_first_kernel: bool = False
    """Start on the first kernel even if there are several to list."""
    compare_with: str | None = None
    """Start on Compare, against this saved run."""
