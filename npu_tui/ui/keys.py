"""Every key, once. The bindings, the footer, `?` and the command palette are all made from this table."""

from typing import NamedTuple

from textual.binding import Binding, BindingType
from textual.dom import DOMNode


class Key(NamedTuple):
    keys: str
    """Separated by spaces: characters, or Textual's names."""
    action: str
    help: str
    footer: str = ""
    """How the footer shows it, as `KEYS words`; a pair of keys is shown by the first of them."""
    routine: bool = False
    """Plain movement, which the command palette leaves out."""


FOOTER_ORDER = (
    "?", "w/s", "enter", "p", "n", "i", "b", "tab", "e", "[", "[/]", "r", "E", "V", "o", "P", "/", "M",
    "t", "s", "c", "D", "a/d", "v", "m", "space",
)  # fmt: skip
"""Where the footer has no room for every key, those that are not here go first, and then the last."""


KEYS: dict[str, tuple[Key, ...]] = {
    "Timeline": (
        Key("w + =", "zoom(0.5)", "Zoom in at the cursor", "w/s zoom", True),
        Key("s -", "zoom(2)", "Zoom out", routine=True),
        Key("a", "pan(-1)", "Pan left", "a/d pan", True),
        Key("d", "pan(1)", "Pan right", routine=True),
        Key("h left", "move(-1)", "Move the cursor left", routine=True),
        Key("l right", "move(1)", "Move the cursor right", routine=True),
        Key("H shift+left", "move(-10)", "Move it ten cells left", routine=True),
        Key("L shift+right", "move(10)", "Move it ten cells right", routine=True),
        Key("j down", "lane(1)", "Next lane", routine=True),
        Key("k up", "lane(-1)", "Previous lane", routine=True),
        Key("pagedown", "page(1)", "A page of lanes down", routine=True),
        Key("pageup", "page(-1)", "A page of lanes up", routine=True),
        Key(
            "b",
            "bubble(1)",
            "Next bubble or idle gap, largest inner one first",
            "b bubble",
        ),
        Key("B", "bubble(-1)", "Previous bubble"),
        Key(".", "event(1)", "Next event on the lane", ",/. event"),
        Key(",", "event(-1)", "Previous event on the lane"),
        Key("f", "fit", "Fit the range, event or bubble"),
        Key("0", "fit_all", "Fit the whole trace"),
        Key("backspace", "back", "Go back to the view before the last jump"),
        Key("space", "fold", "Fold or unfold the core"),
        Key("Z", "fold_all", "Fold or unfold every core"),
        Key("v", "open_lane", "Open the lane into a row for each level of overlap, or close it", "v rows"),
        Key("V", "dense", "Every core at once, or a row for each", "V all cores"),
        Key("z", "other_lanes", "Hide or show lanes that are no pipe, and built-in time stamps"),
    ),
    "Trace": (
        Key("/", "find", "Find events by name, source line or address", "/ find"),
        Key("n", "match(1)", "Next match"),
        Key("N", "match(-1)", "Previous match"),
        Key("m", "mark", "Start or end a range, and add up what is in it", "m range"),
        Key("escape", "clear", "Clear the range or the highlight"),
        Key("enter", "details", "Everything about the event or bubble"),
        Key("y", "copy", "Copy that"),
        Key("E", "edit", "Open the event's source line in $EDITOR", "E edit"),
    ),
    "Causes": (
        Key("[", "follow", "Follow a wait to its cause, or a task to its launch", "[ why"),
        Key("]", "unfollow", "Go back along the wait"),
        Key("c", "path", "Highlight the critical path; without dependencies, find the loop", "c path"),
        Key("t", "typical", "Zoom to one typical iteration of the loop"),
        Key("W", "what_if", "What if a pipe, an opcode or a line were faster?", "W what-if"),
    ),
    "Panes": (
        Key("j down", "move(1)", "Next entry, or scroll down", routine=True),
        Key("k up", "move(-1)", "Previous entry, or scroll up", routine=True),
        Key("pagedown space", "page(1)", "A page down", routine=True),
        Key("pageup", "page(-1)", "A page up", routine=True),
        Key("home g", "page(-100000)", "The top", routine=True),
        Key("end G", "page(100000)", "The bottom", routine=True),
    ),
    "Findings": (
        Key("enter", "choose", "Go to the evidence", "enter evidence"),
        Key("y", "copy", "Copy the finding", "y copy"),
    ),
    "Advice": (
        Key("enter", "choose('line')", "Go to the edit's line"),
        Key("E", "choose('editor')", "Open the edit's line in $EDITOR"),
        Key("d", "choose('done')", "Mark the edit as done, or unmark it"),
        Key("t", "choose('tried')", "Mark the edit as tried, or unmark it"),
    ),
    "Range": (
        Key("enter", "choose", "Highlight the row's events", "enter highlight"),
        Key("i", "group", "Add up by name, by opcode or by source line", "i group"),
        Key("s", "sort", "Sort by the next column", "s sort"),
        Key("c", "core", "The cursor's core, or all", "c core"),
        Key("y", "copy", "Copy the table", "y copy"),
    ),
    "Lists": (
        Key("j down", "move(1)", "Next row", routine=True),
        Key("k up", "move(-1)", "Previous row", routine=True),
        Key("h left", "column(-1)", "Previous column", "h/l column", True),
        Key("l right", "column(1)", "Next column", routine=True),
        Key("pagedown", "page(1)", "A page down", routine=True),
        Key("pageup", "page(-1)", "A page up", routine=True),
        Key("home g", "page(-100000000)", "The first row", routine=True),
        Key("end G", "page(100000000)", "The last row", routine=True),
        Key("s", "sort", "Sort by the column; again to reverse", "s sort"),
        Key("/", "filter", "Filter the rows", "/ filter"),
        Key("escape", "clear", "Clear the filter"),
        Key("enter", "choose", "Open the row"),
        Key("y", "copy", "Copy the row"),
    ),
    "Folds": (Key("space", "fold", "Unfold the row into its parts, or fold it", "space fold"),),
    "Model": (
        Key("enter", "choose", "Go to the entry's evidence", "enter evidence"),
        Key("e", "advice", "Explain this entry, and what to change", "e advice"),
        Key("]", "topic(1)", "Next topic", "[/] topic"),
        Key("[", "topic(-1)", "Previous topic"),
        Key("p", "pick_step", "Pick one step, or all", "p step"),
        Key("escape backspace", "back", "Back to the fix list"),
    ),
    "Kernels": (Key("b", "pin", "Compare against this kernel instead of the baseline", "b compare against"),),
    "Source": (
        Key("n", "next_place(1)", "Next edit, and then the lines with the most time", "n next"),
        Key("N", "next_place(-1)", "Previous edit or line"),
        Key("i", "switch", "The file, its lines by time, or the instructions", "i file/tables"),
        Key("f", "file", "Pick a file", "f file"),
        Key("c", "core", "One core, or all", "c core"),
        Key("E", "edit", "Open the row's line in $EDITOR", "E edit"),
    ),
    "Tables": (
        Key("t", "pick", "Pick a table", "t table"),
        Key("]", "step(1)", "Next table", "[/] previous/next"),
        Key("[", "step(-1)", "Previous table"),
    ),
    "Compare": (
        Key("p", "pick", "Pick the saved run to compare against", "p against"),
        Key("escape", "list", "Back to the list of pairs"),
        Key(
            "t",
            "screen.mark_offered",
            "After NOISE or REVERT: mark the offered edit as tried, or unmark it",
            "t edit was tried",
        ),
        Key("R", "reference", "Compare with the reference operator that the test runs", "R reference"),
        Key("F", "force", "Compare although the conditions differ"),
    ),
    "Results": (
        Key("space", "mark", "Mark a row; a second mark compares the two", "space compare"),
        Key("p", "plots", "The plots, or the table", "p plots"),
        Key("b", "reference", "Give speed-ups over this variant", "b reference"),
        Key("n", "names", "Type how the names hold the variant and the case", "n names"),
        Key("escape", "table", "Back to the table"),
    ),
    "Explorer": (
        Key("tab", "next_pane(1)", "Next pane", "tab pane"),
        Key("shift+tab", "next_pane(-1)", "Previous pane", routine=True),
        Key("M", "enlarge", "Give the pane or the view the whole screen, or take it back", "M enlarge"),
        Key("e", "advice", "Explain the finding, and what to change", "e advice"),
        Key("D", "working", "Details of the verdict: rules, formulas, and what was not judged", "D details"),
        Key("1", "view('timeline')", "View: Timeline"),
        Key("2", "view('cores')", "View: Cores"),
        Key("3", "view('memory')", "View: Memory"),
        Key("4", "view('source')", "View: Source"),
        Key("5", "view('tables')", "View: Tables"),
        Key("6", "view('compare')", "View: Compare"),
        Key("7", "view('results')", "View: Results"),
        Key("8", "view('model')", "View: Model, with what to fix first"),
        Key("9", "view('budget')", "View: Budget, with the first edits"),
        Key("K", "view('kernels')", "Pick a kernel"),
        Key("S", "app.tensors", "Type the kernel's shapes, or attention's context length, for its floor"),
        Key("C", "name_source", "Name the file or folder with the kernel's source"),
        Key("U", "own", "Treat the kernel as your own, or as a library's"),
        Key("H", "app.whole_run", "Count a benchmark's harness too, or set it aside again"),
        Key("T", "next_trace", "Next trace of the kernel, where it has several"),
        Key("!", "warnings", "Warnings"),
        Key("P", "pass_on", "Save what is on screen as an HTML or Markdown report", "P save"),
        Key("I", "save", "Import what is open as a saved run"),
        Key("escape", "leave_pane", "Back from a pane to the view", routine=True),
    ),
    "Open": (
        Key("enter", "open", "Open the selected rows", "enter open"),
        Key("p", "ask_path", "Type a path to open; Tab completes it", "p path"),
        Key("i", "save", "Import, with a label", "i import"),
        Key("b", "baseline", "Make it the baseline, or no longer", "b baseline"),
        Key("space", "select", "Select several", "space select"),
        Key("n", "rename", "Rename the run", "n rename"),
        Key("*", "star", "Star the run", "* star"),
        Key("d delete", "delete", "Delete the run; asks first", "d delete"),
        Key("c", "conditions", "Attach conditions of measurement", "c conditions"),
        Key("I", "save_path", "Type a path to import"),
        Key("D", "demo", "Open the synthetic samples"),
        Key("escape", "close", "Back to the explorer", routine=True),
    ),
    "Anywhere": (
        Key("o", "open", "Open or import runs", "o runs"),
        Key("r", "collect", "Re-collect: opens its form", "r re-collect"),
        Key("x", "cancel", "Cancel the collection, or whatever is running"),
        Key("X", "log", "The whole log of the collection"),
        Key("ctrl+t", "next_theme", "Next theme"),
        Key("ctrl+n", "next_language", "English or 简体中文"),
        Key("ctrl+g", "toggle_ascii", "Draw with ASCII only, or not"),
        Key("ctrl+l", "redraw", "Draw the screen again, if another program has written on it"),
        Key("ctrl+p :", "commands", "The command palette", routine=True),
        Key("?", "help", "Help", "? help"),
        Key("q ctrl+c", "ask_quit", "Quit; asks first, since q is beside w and a"),
    ),
}


_PROMPTING = {
    "app.tensors",
    "name_source",
    "find",
    "filter",
    "what_if",
    "save",
    "save_path",
    "pass_on",
    "ask_path",
    "rename",
    "names",
    "conditions",
}
"""These act before the next key is read, so that text that arrives in the same burst reaches their prompt."""


def bindings(*scopes: str) -> list[BindingType]:
    bound: list[BindingType] = []
    for scope in scopes:
        for key in KEYS[scope]:
            names = ["comma" if name == "," else name for name in key.keys.split()]
            bound += [
                Binding(name, key.action, show=False, priority=key.action in _PROMPTING) for name in names
            ]
    return bound


def active_keys(focused: DOMNode) -> list[tuple[DOMNode, Key]]:
    """The keys that work now, each with the node that acts on it.

    A node names its own in `SCOPES`, and in `idle_actions` those that have nothing to act on.
    """
    offered = []
    for node in focused.ancestors_with_self:
        idle = getattr(node, "idle_actions", ())
        for scope in getattr(node, "SCOPES", ()):
            offered += [(node, key) for key in KEYS[scope] if key.action.partition("(")[0] not in idle]
    return offered
