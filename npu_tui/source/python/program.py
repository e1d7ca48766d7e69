"""Loads a Triton or TileLang kernel with the code that launches it, and walks through them."""

import ast
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce

from npu_tui.source.evidence import SourcePlace
from npu_tui.source.files import SourceFiles, folders_above, nearest
from npu_tui.source.finding import KernelEntry
from npu_tui.source.hosts import note_changing_names, outermost_callers
from npu_tui.source.interpreter import Interpreter
from npu_tui.source.python.lowering import PythonLowering, parse_python
from npu_tui.source.syntax import Syntax, listed
from npu_tui.source.values import Scope, Value, ValueOrigin, either, multiplied, named
from npu_tui.source.walk import MOST_NODES

MOST_MODULES = 12
_MOST_CALLERS = 2
_MOST_LAUNCHES = 6
_FOLDERS_UP = 5
_SETTING = re.compile(r"""["'](\w+)["']: *\d+\b|add_argument\(["']--([\w-]+)["'].{0,200}default=\d+""")


def _settings_by_name(path: str, text: str) -> dict[str, tuple[ValueOrigin, ...]]:
    """Numbers in tables of configurations, and the defaults of command-line options."""
    found: dict[str, tuple[ValueOrigin, ...]] = {}
    for number, line in enumerate(text.split("\n"), 1):
        for match in _SETTING.finditer(line.partition("#")[0]):
            name = (match[1] or match[2]).replace("-", "_")
            node = Syntax("keyword", name, file=path, line=number, text=match[0])
            found[name] = (*found.get(name, ()), ValueOrigin(name, node, (), literal=True))[:2]
    return found


class PythonProgram:
    def __init__(self, entries: Sequence[KernelEntry], files: SourceFiles) -> None:
        """Several entries, which share a file, are read as variants of one kernel."""
        self.walk = Interpreter(entries[0].written_in)
        self.read: list[str] = []
        self.variant: list[SourcePlace] = []
        self.macros: dict[str, SourcePlace] = {}
        self._entries, self._files = entries, files
        self._modules: dict[str, Scope] = {}
        self._functions: dict[Syntax, Scope] = {}
        self._launches = 0
        self._device_nodes_left = MOST_NODES

    def run(self) -> None:
        walk, entry = self.walk, self._entries[0]
        walk.on_launch, walk.on_function = self._notice_launch, self._notice_function
        note_changing_names(walk, self._files.text(entry.path) or "")
        walk.hints = _settings_by_name(entry.path, self._files.text(entry.path) or "")
        self._module(entry.path)
        self._run_callers()
        for path in [] if self._launches else self._calling_files():
            self._module(path)
            self._run_callers()
        if self._launches:
            return
        walk.on_function, walk.nodes_left = self._force, MOST_NODES
        for function, scope in list(self._functions.items()):
            self._force(function, scope)

    def _names(self) -> set[str]:
        return {each.outermost or each.name for each in self._entries}

    def _calling_files(self) -> list[str]:
        files, names = self._files, [name.encode() for name in self._names()]
        others = [path for path in files.paths if path.endswith(".py") and path not in self._modules]
        using = [path for path in others if any(name in (files.data(path) or b"") for name in names)]
        return nearest(using, self._entries[0].path)[:_MOST_CALLERS]

    def _run_callers(self) -> None:
        if self._launches:
            return
        others = [each for each in self._functions if each.name not in self._names()]
        for root in outermost_callers(others, self._names()):
            self.walk.run(root, Scope(self._functions[root]), (), {}, root)

    def _module(self, path: str) -> Scope | None:
        if path in self._modules or len(self._modules) == MOST_MODULES:
            return self._modules.get(path)
        text = self._files.text(path)
        if text is None or (tree := parse_python(text)) is None:
            return None
        scope = self._modules[path] = Scope()
        self.read.append(path)
        for statement in tree.body:
            if isinstance(statement, ast.ImportFrom):
                self._import(statement, path, scope)
        body = PythonLowering(path, text).all(tree.body)
        for node in body.parts:
            if node.kind == "function":
                self._functions[node] = scope
            elif node.kind == "class" and node.body:
                self._functions.update(dict.fromkeys(node.body().parts, scope))
        self.walk.value(body, scope)
        return scope

    def _import(self, statement: ast.ImportFrom, by: str, scope: Scope) -> None:
        relative = (statement.module or "").replace(".", "/") + ".py"
        for folder in folders_above(by, _FOLDERS_UP):
            if module := self._module(posixpath.join(folder, relative)):
                for alias in statement.names:
                    if alias.name == "*":
                        scope.values.update(module.values)
                    elif alias.name in module.values:
                        scope.values[alias.asname or alias.name] = module.values[alias.name]
                return

    def _is_kernel(self, node: Syntax) -> bool:
        return any((node.file, node.line) == (each.path, each.line) for each in self._entries)

    def _notice_function(self, node: Syntax, scope: Scope) -> None:
        """TileLang traces a kernel where it is defined, and compiles what a decorated factory returns."""
        if self.walk.written_in != "tilelang" or not self.walk.on_host:
            return
        if self._is_kernel(node):
            self._run_kernel(node, scope, (), {}, node)
        elif self._holds_kernel(node):
            self.walk.value(node.parts[2], scope)

    def _holds_kernel(self, node: Syntax) -> bool:
        return any(node.file == each.path and node.line in each.enclosing_lines for each in self._entries)

    def _force(self, node: Syntax, scope: Scope) -> None:
        """Reaches a kernel that nothing here calls, with its arguments unknown."""
        if self._is_kernel(node) and self.walk.on_host:
            self._run_kernel(node, scope, (), self._tuned(node, scope), node)
        elif self._holds_kernel(node):
            self.walk.value(node.parts[2], scope)
            self.walk.run(node, Scope(scope), (), {}, node)

    def _tuned(self, kernel: Syntax, scope: Scope) -> dict[str, Value]:
        """What `triton.autotune` may choose for each parameter."""
        first = len(self.walk.host)
        self.walk.value(kernel.parts[2], scope)
        choices: dict[str, list[Value]] = {}
        for step in self.walk.host[first:]:
            if step.name == "Config" and (entries := step.options.get("kwargs", step.argument(0)).members):
                for name, value in entries.values.items():
                    choices.setdefault(name, []).append(value)
        return {name: reduce(either, values) for name, values in choices.items()}

    def _notice_launch(self, call: Syntax, scope: Scope) -> bool:
        """`kernel[grid](...)`."""
        walk, target = self.walk, call.parts[0]
        if target.kind != "index" or not walk.on_host:
            return False
        callee = walk.value(target.parts[0], scope)
        kernel, home = next((each for each in callee.definitions if self._is_kernel(each[0])), (None, scope))
        if kernel is None:
            return True
        arguments, options = walk.arguments(call, scope)
        if (spread := options.pop("**", None)) and spread.members:
            options.update(spread.members.values)
        options = {**self._tuned(kernel, home), **options}
        names = [each.name for each in kernel.parts[1].parts]
        known = {**dict(zip(names, arguments, strict=False)), **options}
        blocks, where = self._grid(target, known, scope)
        walk.note("launch", kernel.name, target, arguments=(blocks,), options=options, subject=where)
        self._run_kernel(kernel, home, arguments, options, call)
        return True

    def _grid(self, target: Syntax, known: dict[str, Value], scope: Scope) -> tuple[Value, Value]:
        """The number of programs, and the grid as it was given."""
        axes = target.parts[1:]
        given = grid = self.walk.value(axes[0] if len(axes) == 1 else listed(*axes), scope)
        if grid.definitions:
            meta, function = Scope(), grid.definitions[0][0]
            meta.values = known
            grid = self.walk.call(grid, [Value(members=meta)], {}, target)
            given = named(Value(), "grid", function)
        return multiplied(grid.items) if grid.items else grid, given

    def _run_kernel(
        self,
        kernel: Syntax,
        home: Scope,
        arguments: Sequence[Value],
        options: Mapping[str, Value],
        at: Syntax,
    ) -> None:
        self._launches += 1
        if self._launches > _MOST_LAUNCHES:
            self.walk.whole = False
            return
        with self._on_device(), self.walk.branch():
            self.walk.run(kernel, Scope(home), arguments, options, at)

    @contextmanager
    def _on_device(self) -> Iterator[None]:
        """The host's loops and branches are none of the kernel's."""
        walk = self.walk
        host = walk.loops, walk.branches, walk.guards, walk.nodes_left
        walk.loops, walk.branches, walk.guards, walk.nodes_left = (), (), frozenset(), self._device_nodes_left
        walk.on_host = False
        yield
        walk.on_host, self._device_nodes_left = True, walk.nodes_left
        walk.loops, walk.branches, walk.guards, walk.nodes_left = host
