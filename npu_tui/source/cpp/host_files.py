"""The files that launch an Ascend C kernel or set its tiling."""

import posixpath
import re
from collections.abc import Sequence

from npu_tui.source.files import CPP_SUFFIXES, SourceFiles, folders_above, nearest
from npu_tui.source.finding import KernelEntry
from npu_tui.source.names import folded
from npu_tui.source.syntax import Syntax

_MOST_FILES = 4
_TILING = re.compile(rb"Set(Simd)?(BlockDim|NumBlocks)|TCubeTiling|MatmulTiling|MatmulApiTiling")


def host_files(
    entry: KernelEntry, files: SourceFiles, functions: Sequence[Syntax], read: Sequence[str]
) -> list[str]:
    """`functions` and `read` are those of the kernel's file and its includes."""
    home = posixpath.join(folders_above(entry.path, 2)[-1], "")
    others = [path for path in files.paths if path.startswith(home) and path not in read]
    others = [path for path in others if _is_host_code(path, files)]
    found = _operator_tilings(entry, files)
    if not entry.is_adapter:
        found += _callers(entry, files, functions, others)
    siblings = [path for path in others if posixpath.dirname(path) == posixpath.dirname(entry.path)]
    found += [path for path in siblings if "tiling" in posixpath.basename(path).lower()]
    return list(dict.fromkeys(found))[:_MOST_FILES]


def _is_host_code(path: str, files: SourceFiles) -> bool:
    return path.endswith(CPP_SUFFIXES) and b"__global__" not in (files.data(path) or b"")


def _operator_tilings(entry: KernelEntry, files: SourceFiles) -> list[str]:
    """In the `op_host` beside its `op_kernel`."""
    for folder in folders_above(entry.path, 3):
        if posixpath.basename(folder) != "op_kernel":
            continue
        beside = files.under(posixpath.join(posixpath.dirname(folder), "op_host"))
        tilings = [path for path in beside if _TILING.search(files.data(path) or b"")]
        if len(tilings) == 1:
            return tilings
        return [path for path in tilings if folded(entry.name) in folded(posixpath.basename(path))]
    return []


def _callers(
    entry: KernelEntry, files: SourceFiles, functions: Sequence[Syntax], paths: list[str]
) -> list[str]:
    launchers = [each.name for each in functions if "<<<" in each.text and entry.name in each.text]
    names = [name.encode() for name in (entry.name, *launchers) if name != "main"]
    uses = re.compile(rb"(?<![A-Za-z0-9])(%s)\b" % b"|".join(map(re.escape, names)))
    naming = [path for path in paths if any(name in (files.data(path) or b"") for name in names)]
    return nearest([path for path in naming if uses.search(files.data(path) or b"")], entry.path)
