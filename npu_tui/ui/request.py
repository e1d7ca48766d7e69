"""What the explorer is asked to open, and where to start."""

from dataclasses import dataclass, field

from npu_tui.verdict.result import Language


@dataclass(frozen=True, kw_only=True)
class Request:
    paths: tuple[str, ...] = ()
    kernel: str | None = None
    soc: str | None = None
    tensors: str | None = None
    op: str | None = None
    context: int | None = None
    written_in: Language | None = None
    source: str | None = None
    step: int | None = None
    whole_run: bool = False
    """A benchmark's harness is not set aside."""
    typed_tensors: dict[tuple[str, str], tuple[str, str | None]] = field(default_factory=dict)
    """Tensors and operator types that were typed in the explorer, by capture's path and kernel's label."""
    facts: dict[str, float] = field(default_factory=dict)
    packs: tuple[str, ...] = ()
    use_cache: bool = True
    on_first_kernel: bool = False
    """Start on the first kernel even if there are several to list."""
    compare_with: str | None = None
    """Start on Compare, against this saved run."""
    results_of: tuple[str, ...] = ()
    """The paths that Results ranks, where one of their runs was opened from there."""
    resume_at: tuple[int | None, str] | None = None
    """Start on this kernel of the list and in this view, as when the same captures are opened again."""
