"""Loads an Ascend C kernel with its includes, its launch and its tiling, and walks through them."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from itertools import product

from msgspec.structs import replace

from npu_tui.model.kernel_names import KernelName, parse_name
from npu_tui.model.language import tr
from npu_tui.model.progress import Monitor
from npu_tui.source.cpp.build_files import build_files_of, build_macros
from npu_tui.source.cpp.host_files import host_files
from npu_tui.source.cpp.preprocessor import Preprocessor, macro
from npu_tui.source.evidence import SoughtKernel, SourcePlace
from npu_tui.source.files import BUILD_FILES, CPP_SUFFIXES, SourceFiles, folders_above, nearest
from npu_tui.source.finding import KernelEntry
from npu_tui.source.hosts import note_changing_names, outermost_callers
from npu_tui.source.interpreter import Interpreter
from npu_tui.source.syntax import NOTHING, Syntax
from npu_tui.source.templates import bind_templates
from npu_tui.source.values import UNKNOWN, Scope, Value, whole_number
from npu_tui.source.walk import MOST_NODES

MOST_INCLUDED_FILES = 200
_MOST_LAUNCHES = 4
_FOLDERS_UP = 6
_ARCHITECTURES = {"a2": "2201", "a3": "2201", "a5": "3510"}
"""`__NPU_ARCH__`, by the chip's family."""
_SETS_THE_LAUNCH = ("SetBlockDim", "SetNumBlocks", "SetSimdNumBlocks", "SetFixSplit")
_Launch = tuple[tuple[Value, ...], Sequence[Value], Syntax]


class CppProgram:
    def __init__(
        self,
        entry: KernelEntry,
        files: SourceFiles,
        sought: SoughtKernel,
        monitor: Monitor,
        *,
        any_variant: bool = False,
    ) -> None:
        self._monitor = monitor
        self.walk = Interpreter("ascendc")
        self.read: list[str] = []
        self.disputed_by: list[str] = []
        """Build files beside a file that was given alone, which would choose other code than its defaults."""
        self._entry, self._files, self._sought = entry, files, sought
        self._name = parse_name(sought.name or "")
        self._functions: list[Syntax] = []
        self._prototypes: dict[str, Syntax] = {}
        self._launches: list[_Launch] = []
        self._build_files = build_files_of(entry.path, files)
        self._unsure: set[str] = set()
        self._preprocessor = Preprocessor(self._given_macros(), self._include)
        self._preprocessor.any_variant = any_variant
        self._preprocessor.overridable.difference_update(self._known_macros())
        self._preprocessor.doubtful |= self._unsure.difference(sought.macros)

    def _given_macros(self) -> dict[str, list[Syntax]]:
        macros: dict[str, list[Syntax]] = {}
        for path in reversed(self._build_files):
            for name, value, line in build_macros(path, self._files.text(path) or ""):
                if value is None:
                    self._unsure.add(name)
                macros.setdefault(name, []).append(
                    macro(name, value or "", path, line, f"{name}={value or '?'}")
                )
        return macros | {
            name: [macro(name, value, "", 0, "")] for name, value in self._known_macros().items()
        }

    def _known_macros(self) -> Mapping[str, str]:
        chip, given = self._sought.chip, self._sought.macros
        if chip and (architecture := _ARCHITECTURES.get(chip.family)):
            return {"__NPU_ARCH__": architecture, "NPU_ARCH": architecture, **given}
        return given

    @property
    def variant(self) -> list[SourcePlace]:
        return [node.place for node in self._assumed_macros()]

    def _assumed_macros(self) -> list[Syntax]:
        """Those that chose the code, and whose values are only defaults."""
        if self._preprocessor.any_variant:
            return []
        used = self._preprocessor.tested.union(self.walk.globals.values)
        names = sorted(self._preprocessor.overridable & used)
        return [node for name in names for node in self._preprocessor.macros.get(name, ()) if node.file]

    def _dispute(self) -> None:
        folder = posixpath.dirname(self._entry.path)
        assumed = {node.name: node.text.split()[-1] for node in self._assumed_macros()}
        for path in (posixpath.join(folder, name) for name in BUILD_FILES):
            if path in self._build_files:
                continue
            given = build_macros(path, self._files.text(path) or "")
            if any(assumed.get(name, value) != value for name, value, _ in given):
                self.disputed_by.append(path)

    @property
    def macros(self) -> dict[str, SourcePlace]:
        defined, doubtful = self._preprocessor.macros, self._preprocessor.doubtful
        sure = {
            name: nodes[0].place
            for name, nodes in defined.items()
            if name not in doubtful and not nodes[0].head
        }
        for kernel in self._functions:
            if kernel.name == self._entry.name:
                sure.update(_qualifiers(kernel))
        return sure

    def _load(self, path: str) -> None:
        if path in self.read or (text := self._files.text(path)) is None:
            return
        if len(self.read) == MOST_INCLUDED_FILES:
            self.walk.whole = False
            return
        self._monitor.step(tr("Reading the kernel's source"))
        self.read.append(path)
        lowering = self._preprocessor.read(path, text)
        for node in lowering.definitions(lowering.root):
            owner, _, node.name = node.name.rpartition("::")
            if node.kind == "prototype":
                self._prototypes[node.name] = node.parts[0]
                continue
            if node.kind == "function" and node.name in self._prototypes:
                _add_defaults(node.parts[0], self._prototypes[node.name])
            if owner:
                self.walk.methods.setdefault(owner, []).append(node)
                continue
            self.walk.globals.define([node])
            if node.kind == "function":
                self._functions.append(node)

    def _include(self, name: str, by: str) -> None:
        if not name.endswith(CPP_SUFFIXES) or posixpath.isabs(name):
            return
        for folder in folders_above(by, _FOLDERS_UP):
            for path in (posixpath.join(folder, inner, name) for inner in ("", "include", "common")):
                if self._files.data(path := posixpath.normpath(path)) is not None:
                    self._load(path)
                    return
        elsewhere = nearest([path for path in self._files.paths if path.endswith(f"/{name}")], by)
        if len(elsewhere) == 1:
            self._load(elsewhere[0])

    def run(self) -> None:
        walk, entry = self.walk, self._entry
        self._load(entry.path)
        for path in self.read:
            note_changing_names(walk, self._files.text(path) or "")
        hosts = host_files(entry, self._files, self._functions, self.read)
        for path in hosts:
            self._load(path)
        walk.globals.pending.update(self._preprocessor.macros)
        if self._preprocessor.any_variant:
            walk.globals.values.update(dict.fromkeys(self._preprocessor.overridable, UNKNOWN))
        self.read += [path for path in self._build_files if path not in self.read]

        kernels = [each for each in self._functions if each.name == entry.name]
        kernels = [each for each in kernels if each.file == entry.path] or kernels
        self._run_host([each for each in self._functions if each.file in (entry.path, *hosts)], kernels)
        self._run_device(kernels)
        self._dispute()

    def _run_device(self, kernels: list[Syntax]) -> None:
        walk = self.walk
        walk.on_host, walk.nodes_left = False, MOST_NODES
        if self._name.tiling_key is not None:
            walk.tiling["TILING_KEY_IS"] = whole_number(self._name.tiling_key)
        launches = [each for each in self._launches if _agrees(each[0], self._name)]
        every = list(product(kernels, launches or [((), (), NOTHING)]))
        fitting = [
            (kernel, launch) for kernel, launch in every if len(launch[1]) == len(kernel.parts[1].parts)
        ]
        runs = fitting or every
        if not runs or len(runs) > _MOST_LAUNCHES:
            walk.whole = False
        for kernel, launch in runs[:_MOST_LAUNCHES]:
            if len(runs) == 1:
                self._run_kernel(kernel, *launch)
                break
            with walk.branch():
                self._run_kernel(kernel, *launch)

    def _run_host(self, functions: list[Syntax], kernels: list[Syntax]) -> None:
        walk, name = self.walk, self._entry.name
        walk.on_launch = self._notice_launch
        signs = [name, f"aclrtlaunch_{name}", *_SETS_THE_LAUNCH]
        if self._entry.is_adapter:
            signs = ["Device", "device"]
        on_host = [each for each in functions if each not in kernels and "__aicore__" not in each.head]
        for root in outermost_callers(on_host, signs):
            walk.run(root, Scope(walk.globals), (), {}, root)

    def _run_kernel(
        self, kernel: Syntax, templates: tuple[Value, ...], given: Sequence[Value], at: Syntax
    ) -> None:
        scope, built = Scope(self.walk.globals), list(templates)
        for index, argument in enumerate(self._name.template_arguments):
            built += [UNKNOWN] * (index + 1 - len(built))
            if argument.lstrip("-").isdigit():
                built[index] = replace(built[index], numbers=(int(argument),))
            elif not built[index].name:
                built[index] = Value(name=argument)
        bind_templates(self.walk, kernel.parts[0].parts, built, scope)
        arguments = [*given, *[UNKNOWN] * (len(kernel.parts[1].parts) - len(given))]
        for index, parameter in enumerate(kernel.parts[1].parts):
            if "*" in parameter.head:
                arguments[index] = Value(space="global", variable=parameter.name)
        self.walk.run(kernel, scope, arguments, {}, at)

    def _notice_launch(self, call: Syntax, scope: Scope) -> bool:
        if not self.walk.on_host or (parts := _launch_parts(call)) is None:
            return False
        kernel, grid, arguments = parts
        plain = kernel.parts[0] if kernel.kind == "apply" else kernel
        # It may be launched through a pointer.
        callee = self.walk.value(kernel, scope)
        names = [plain.name.removeprefix("aclrtlaunch_"), *(node.name for node, _ in callee.definitions)]
        if self._entry.name in names:
            self._launches.append((callee.items, [self.walk.value(each, scope) for each in arguments], call))
            sizes = tuple(self.walk.value(each, scope) for each in grid)
            self.walk.note("launch", self._entry.name, call, arguments=sizes)
        return True


def _add_defaults(parameters: Syntax, declared: Syntax) -> None:
    if len(parameters.parts) == len(declared.parts):
        pairs = zip(parameters.parts, declared.parts, strict=True)
        parameters.parts = tuple(
            replace(first, name=own.name) if first.parts[1:] else own for own, first in pairs
        )


def _qualifiers(kernel: Syntax) -> dict[str, SourcePlace]:
    """Such as `__cube__` and `__mix__(1,2)`, without spaces."""
    found = {}
    for match in re.finditer(r"__\w+__(\([\d, ]*\))?", kernel.head):
        line = kernel.line - kernel.head.count("\n", match.start())
        found[match[0].replace(" ", "")] = SourcePlace(kernel.file, line, match[0])
    return found


def _launch_parts(call: Syntax) -> tuple[Syntax, Sequence[Syntax], Sequence[Syntax]] | None:
    """The kernel, the number of blocks (and in SIMT then of threads), and the kernel's arguments."""
    callee, *given = call.parts
    if callee.kind == "call" and len(callee.parts) > 1:
        if callee.name == "<<<":
            return callee.parts[0], callee.parts[1:3], given
        if callee.parts[0].name == "ACLRT_LAUNCH_KERNEL" and given:
            return callee.parts[1], given[:1], given[2:]
    if callee.name.startswith("aclrtlaunch_") and given:
        return callee, given[:1], given[2:]
    if callee.name == "EXEC_KERNEL_CMD" and len(given) > 1:
        return given[0], given[1:2], given[2:]
    return None


def _agrees(templates: Sequence[Value], name: KernelName) -> bool:
    """Whether a launch can be the one that a mangled name tells of."""
    for value, written in zip(templates, name.template_arguments, strict=False):
        if written.isdigit() and value.numbers and int(written) not in value.numbers:
            return False
        if not written.isdigit() and value.name not in ("", written) and not value.definitions:
            return False
    return True
