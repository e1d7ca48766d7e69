"""How the names in source relate to those in captures."""

from npu_tui.model.kernel_names import parse_name
from npu_tui.source.evidence import WrittenIn

TRITON_NAME_CHARACTERS = 49
"""Triton keeps only the end of a longer name."""


def folded(name: str) -> str:
    """The operator `AddCustom` is the function `add_custom`."""
    return name.replace("_", "").lower()


def written_in_by_name(name: str) -> WrittenIn | None:
    """Only where the name leaves no doubt."""
    if name.startswith("_Z"):
        return "ascendc"
    if name.startswith("triton_"):
        return "triton"
    if "main_kernel" in parse_name(name).spellings:
        return "tilelang"
    return None
