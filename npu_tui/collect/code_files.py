"""Which of a project's files are code, and which of those are a kernel's own source."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePath

from npu_tui.model.recipe import Recipe

C_ENDINGS = ("c", "cc", "cpp", "cxx", "cce", "asc", "cu", "cuh", "h", "hh", "hpp", "hxx", "inc", "inl", "tpp")
SOURCE_ENDINGS = (*C_ENDINGS, "py", "pyi", "pyx", "pto", "mlir", "ll", "td", "cmake")
_BUILD_ENDINGS = ("mk", "sh", "bash", "bzl", "bazel", "gn", "gni", "ninja")
_BUILD_FILES = re.compile(
    r"CMakeLists\.txt|CMakePresets\.json|(GNUm|M|m)akefile(\.\w+)?|meson\.build|BUILD|pyproject\.toml|setup\.cfg"
)
_SECRET_FILE = re.compile(r"secret|credential|passw(or)?d|api_?keys?|^\.", re.IGNORECASE)

KERNEL_WORDS = (
    "__aicore__",
    "__global__",
    "AscendC::",
    "kernel_operator.h",
    "TILING_DATA",
    "TilingContext",
    "triton.jit",
    "prim_func",
    "tilelang",
    "pypto",
    "// tunable",
    "# tunable",
)
"""A file with one of these is a kernel, or its tiling."""
LARGEST_BYTES = 4 << 20
_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)', re.MULTILINE)


def is_code(name: str) -> bool:
    """A source or build file, by its name. One that is named as a store of secrets is none."""
    path = PurePath(name)
    if _SECRET_FILE.search(path.name):
        return False
    return path.suffix[1:] in (*SOURCE_ENDINGS, *_BUILD_ENDINGS) or bool(_BUILD_FILES.fullmatch(path.name))


def is_kernel(content: bytes) -> bool:
    return any(word.encode() in content for word in KERNEL_WORDS)


def read_code(path: str) -> bytes:
    """Empty for what is absent, huge or no plain file."""
    with suppress(OSError, ValueError):
        if os.path.isfile(path) and os.path.getsize(path) <= LARGEST_BYTES:
            with open(path, "rb") as file:
                return file.read()
    return b""


def with_their_headers(kernels: Iterable[str], candidates: Iterable[str]) -> set[str]:
    """The kernels' paths, and the candidates that they include, directly or not."""
    by_name: dict[str, list[str]] = {}
    for path in candidates:
        by_name.setdefault(os.path.basename(path), []).append(path)
    found = set(kernels)
    unread = list(found)
    while unread:
        for included in _INCLUDE.findall(read_code(unread.pop())):
            headers = by_name.pop(os.path.basename(os.fsdecode(included)), [])
            found.update(headers)
            unread += headers
    return found


def named_files(recipe: Recipe) -> list[str]:
    """The files that its command and its build name, such as a script."""
    words = (*recipe.command, *re.split(r"[\s;&|()'\"]+", recipe.build or ""))
    # pytest names a test as FILE::TEST.
    paths = [os.path.join(recipe.folder or os.curdir, word.partition("::")[0]) for word in words]
    return [os.path.realpath(path) for path in paths if os.path.isfile(path)]
