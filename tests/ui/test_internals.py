"""Textual's private API is used in one folder, and is still there."""

import ast
import importlib
import inspect
from functools import cache
from pathlib import Path

import pytest
from textual.app import App
from textual.drivers.linux_driver import LinuxDriver
from textual.screen import Screen
from textual.widget import Widget

import npu_tui.ui

UI = Path(npu_tui.ui.__file__).parent
INTERNALS = UI / "internals"
RELIED_ON = {
    App: {
        "_batch_count",
        "_check_bindings",
        "_close_messages_no_wait",
        "_css_update_count",
        "_display",
        "_exception",
        "_fatal_error",
    },
    LinuxDriver: {"_debug", "_file"},
    Screen: {
        "_compositor", "_compositor_refresh", "_css_update_count", "_dirty_regions", "_dirty_widgets",
        "_layout_required", "_on_timer_update", "_repaint_required", "_update_timer",
    },
}  # fmt: skip


def private_names(tree):
    attributes = {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
    methods = {
        node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    }
    return {name for name in attributes | methods if name.startswith("_") and not name.endswith("__")}


@cache
def names_of(base):
    """The private names in the source of a class of Textual's, and of the classes that it extends."""
    classes = [each for each in base.__mro__ if each.__module__.startswith("textual")]
    return set().union(*(private_names(ast.parse(inspect.getsource(each))) for each in classes))


def textual_classes(path):
    """Our classes in a file that extend one of Textual's, each with its syntax tree."""
    module = importlib.import_module(".".join(path.relative_to(UI.parent.parent).with_suffix("").parts))
    for node in ast.parse(path.read_bytes()).body:
        if isinstance(node, ast.ClassDef):
            ours = getattr(module, node.name)
            yield from ((node, base) for base in (App, Screen, Widget, LinuxDriver) if issubclass(ours, base))


@pytest.mark.parametrize("base", RELIED_ON, ids=lambda base: base.__name__)
def test_the_private_names_that_we_use_or_override_still_exist(base):
    assert RELIED_ON[base] <= names_of(base)


def test_the_list_of_those_names_is_whole():
    for path in INTERNALS.glob("*.py"):
        for node, base in textual_classes(path):
            assert private_names(node) & names_of(base) <= set().union(*RELIED_ON.values()), path.name


def test_no_other_folder_uses_or_hides_a_private_name():
    for path in set(UI.rglob("*.py")) - set(INTERNALS.glob("*.py")):
        assert "textual._" not in path.read_text(encoding="utf-8"), path.name
        for node, base in textual_classes(path):
            assert not private_names(node) & names_of(base), f"{path.name}: {node.name}"
