"""How the names in source relate to those in captures."""

TRITON_NAME_CHARACTERS = 49
"""Triton keeps only the end of a longer name."""


def folded(name: str) -> str:
    """The operator `AddCustom` is the function `add_custom`."""
    return name.replace("_", "").lower()
