"""Finds the kernels that files define, and the one that a capture is of."""

import ast
import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec import Struct

from npu_tui.model.kernel_names import parse_name
from npu_tui.model.progress import Monitor
from npu_tui.model.text import printable
from npu_tui.source.cpp.text import with_kernels_spelled_out, without_comments
from npu_tui.source.evidence import SoughtKernel, SourcePlace, WrittenIn
from npu_tui.source.files import BUILD_FILES, CPP_SUFFIXES, SourceFiles
from npu_tui.source.names import TRITON_NAME_CHARACTERS, folded

ADAPTER = "KernelAdapter"
"""catlass launches every kernel through this function of its own, which the user's file only configures."""
_CPP_SIGNS = (b"__global__", b"_GLOBAL", b"::DeviceGem")
_PYTHON_SIGNS = (b"jit", b"prim_func")
_ENTRY = re.compile(
    r"(?:__global__|\b[A-Z]+_GLOBAL\b)(?:[^;{}#]|#\s*(?:else|elif|endif)){0,300}?"
    r"\bvoid\s+(?:__\w+__(?:\([^()]*\))?\s+)*(?!__)(\w+)\s*\("
)
_HEAD_BYTES = 600
"""A kernel's name stands within so many bytes of its sign."""
_FUNCTION_NAME = re.compile(rb"\b\w+(?=\s*[(/])")
"""Not its parameters, or `add` would be found in every `GM_ADDR`. A comment may follow it."""
_AFFIXES = re.compile(r"^kernel|(custom|kernel)+$")
_BODY = re.compile(r"[^;{}]{0,6000}\{")
_MOST_ENTRIES = 200
"""In one file."""
_ADAPTED = re.compile(r"\b[Dd]evice::DeviceGem\w+\s*<")
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(if|else|elif|endif)([^\n]*)", re.MULTILINE)
_ANONYMOUS = ("main", "mainkernel", "kernel", "func", "kernelkernel", "funckernel")
"""What many kernels are called, folded. It identifies none."""


class KernelEntry(Struct, frozen=True):
    path: str
    line: int
    name: str
    written_in: WrittenIn
    outermost: str | None = None
    """The function that builds it, if it is defined inside one."""
    enclosing_lines: tuple[int, ...] = ()

    @property
    def place(self) -> SourcePlace:
        return SourcePlace(self.path, self.line, printable(self.name))

    @property
    def short_path(self) -> str:
        return printable("/".join(self.path.split("/")[-2:]))

    @property
    def is_adapter(self) -> bool:
        return self.name == ADAPTER

    @property
    def spellings(self) -> tuple[str, ...]:
        """What a capture may call it."""
        if self.written_in == "tilelang":
            return self.name, f"{self.name}_kernel"
        if self.written_in == "triton":
            return self.name, self.name[-TRITON_NAME_CHARACTERS:]
        return (self.name,)


def entries_in(path: str, files: SourceFiles) -> list[KernelEntry]:
    text = files.text(path) or ""
    if not path.endswith(".py"):
        return _cpp_entries(path, text)
    from npu_tui.source.python.lowering import parse_python

    tree = parse_python(text)
    return list(_python_entries(path, tree, (), "tilelang" in text)) if tree else []


def _dead_spans(code: str) -> Iterator[range]:
    """What `#if 0` switches off."""
    starts: list[int | None] = []
    for directive in _DIRECTIVE.finditer(code):
        if directive[1] == "if":
            starts.append(directive.start() if directive[2].strip() in ("0", "(0)", "false") else None)
        elif starts:
            if (start := starts.pop()) is not None:
                yield range(start, directive.start())
            if directive[1] != "endif":
                starts.append(None)


def _cpp_entries(path: str, text: str) -> list[KernelEntry]:
    code = with_kernels_spelled_out(without_comments(text))
    heads = islice(_ENTRY.finditer(code), _MOST_ENTRIES)
    found = [
        (each.start(1), each[1]) for each in heads if each[1] != ADAPTER and _BODY.match(code, each.end())
    ]
    if not path.endswith((".h", ".hpp")):
        found += [(match.start(), ADAPTER) for match in _ADAPTED.finditer(code)]
    dead = list(_dead_spans(code))
    firsts: dict[str, int] = {}
    for at, name in found:
        if not any(at in span for span in dead):
            firsts.setdefault(name, at)
    return [KernelEntry(path, code.count("\n", 0, at) + 1, name, "ascendc") for name, at in firsts.items()]


def _python_entries(
    path: str, parent: ast.AST, around: tuple[ast.FunctionDef, ...], is_tilelang: bool
) -> Iterator[KernelEntry]:
    for node in ast.iter_child_nodes(parent):
        if not isinstance(node, ast.FunctionDef):
            if isinstance(node, ast.stmt):
                yield from _python_entries(path, node, around, is_tilelang)
            continue
        decorators = {
            ast.unparse(each.func if isinstance(each, ast.Call) else each) for each in node.decorator_list
        }
        written_in: WrittenIn | None = None
        if any(each.endswith("prim_func") for each in decorators):
            written_in = "tilelang"
        elif "triton.jit" in decorators or ("jit" in decorators and not is_tilelang):
            written_in = "triton"
        if written_in is None:
            yield from _python_entries(path, node, (*around, node), is_tilelang)
            continue
        outermost = around[0].name if around else None
        yield KernelEntry(
            path, node.lineno, node.name, written_in, outermost, tuple(each.lineno for each in around)
        )


def _may_define(path: str, files: SourceFiles, words: Sequence[bytes]) -> bool:
    """A quick look at the bytes, which spares nearly all files the parser."""
    if not path.endswith((*CPP_SUFFIXES, ".py")) or not (data := files.data(path)):
        return False
    is_python = path.endswith(".py")
    signs = [sign for sign in (_PYTHON_SIGNS if is_python else _CPP_SIGNS) if sign in data]
    if not signs or not words:
        return bool(signs)
    if is_python:
        heads = re.findall(rb"def[ \t]+\w+", data)
    elif re.search(rb"\\\r?\n[^\n]*__global__|#define[^\n]*__global__", data):
        return True  # A macro makes the name.
    else:
        heads = list(signs)
        for sign in signs:
            for after in data.split(sign)[1:]:
                heads += _FUNCTION_NAME.findall(after[:_HEAD_BYTES].partition(b"{")[0])
    plain = b" ".join(heads).lower().replace(b"_", b"")
    return any(word in plain for word in words)


def wanted_names(sought: SoughtKernel) -> list[str]:
    """The surest first."""
    names = list(parse_name(sought.name).spellings) if sought.name else []
    if sought.operator:
        names.append(sought.operator)
    elif sought.name and sought.name.startswith("aclnn"):
        names.append(sought.name.rpartition("_")[2])
    return [name for name in dict.fromkeys(names) if folded(name)]


def is_anonymous(sought: SoughtKernel) -> bool:
    return all(folded(name) in _ANONYMOUS for name in wanted_names(sought)[-1:])


def _stem(name: str) -> str:
    """`AddCustom` and `add_kernel` are both `add`."""
    return _AFFIXES.sub("", folded(name)) or folded(name)


def named_entries(files: SourceFiles, sought: SoughtKernel, monitor: Monitor) -> list[KernelEntry]:
    """Those that match the surest name in the strictest way."""
    # Only where the user chose the place is a name's stem proof enough.
    is_loose = files.chosen and not sought.library and not is_anonymous(sought)
    near_misses: list[KernelEntry] = []
    for name in wanted_names(sought):
        word = b"::devicegem" if name == ADAPTER else _stem(name).encode()
        entries = []
        for path in files.paths:
            monitor.check()
            if _may_define(path, files, [word]):
                entries += entries_in(path, files)
        if found := [entry for entry in entries if name in entry.spellings]:
            return found
        if found := [entry for entry in entries if folded(name) in map(folded, entry.spellings)]:
            return found
        if is_loose and not near_misses:
            near_misses = [entry for entry in entries if _stem(entry.name) == _stem(name)]
    return near_misses


def first_entries(files: SourceFiles, most: int) -> list[KernelEntry]:
    """Whatever their names. Triton functions that others call are no kernels of their own."""
    found: list[KernelEntry] = []
    for path in files.paths:
        if len(found) < most and _may_define(path, files, ()):
            text = files.text(path) or ""
            found += [each for each in entries_in(path, files) if not _is_helper(each, text)]
    return found


def _is_helper(entry: KernelEntry, text: str) -> bool:
    return entry.written_in == "triton" and len(re.findall(rf"\b{re.escape(entry.name)}\(", text)) > 1


def without_copies(entries: list[KernelEntry], files: SourceFiles) -> list[KernelEntry]:
    """Of files that define one kernel, those that differ and, if the build names some, are built."""
    firsts: dict[bytes | None, str] = {}
    for entry in entries:
        firsts.setdefault(files.data(entry.path), entry.path)
    paths = list(firsts.values())
    built = [path for path in paths if _is_built(path, files)]
    return [entry for entry in entries if entry.path in (built or paths)]


def _is_built(path: str, files: SourceFiles) -> bool:
    """A file counts as unbuilt only where a build file beside or above it names others and not it."""
    folder, name = posixpath.split(path)
    for home in (folder, posixpath.dirname(folder)):
        for build_file in BUILD_FILES:
            text = re.sub(r"#[^\n]*", "", files.text(posixpath.join(home, build_file)) or "")
            if re.search(r"\w\.(cpp|asc|cce|cc)\b", text):
                written = path.removeprefix(home).lstrip("/") if home != folder else name
                return re.search(rf"(?<![\w.]){re.escape(written)}\b", text) is not None
    return True
