"""The macros that CMake or make would pass to the compiler."""

import posixpath
import re

from npu_tui.source.files import BUILD_FILES, SourceFiles, folders_above

_FOLDERS_UP = 3
_CMAKE_COMMAND = re.compile(r'^[ \t]*(\w+)[ \t]*\(((?:[^()"]|"[^"]*"|\([^()]*\))*)\)', re.MULTILINE)
_CMAKE_SET = re.compile(r'\s*(\w+)\s+"?([^\s"]*)')
_MAKE_SET = re.compile(r"^(\w+)[ \t]*[?:]?=[ \t]*(\S+)[ \t]*$", re.MULTILINE)
_VARIABLE = re.compile(r"\$[{(](\w+)[})]")
_FLAG = re.compile(r'(?<!\w)-D(\w+)(?:=([^\s">]+))?')
_BARE = re.compile(r'(?<![\w=${<:-])([A-Za-z_]\w*)(?:=([^\s">]+))?(?![\w:}])')

BuildMacro = tuple[str, str | None, int]
"""Its name, its value or None where that is not sure, and the line that sets it."""


def build_files_of(path: str, files: SourceFiles) -> list[str]:
    """The nearest first. They count only in a folder that was given: a file alone keeps its defaults."""
    if files.is_one_file:
        return []
    folders = [folder for folder in folders_above(path, _FOLDERS_UP) if folder.startswith(files.root)]
    candidates = [posixpath.join(folder, name) for folder in folders for name in BUILD_FILES]
    return [each for each in candidates if files.data(each) is not None]


def build_macros(path: str, text: str) -> list[BuildMacro]:
    text = re.sub(r"#[^\n]*", "", text)
    return _cmake_macros(text) if path.endswith(".txt") else _make_macros(text)


def _resolved(name: str, value: str, line: int, variables: dict[str, tuple[str | None, int]]) -> BuildMacro:
    if variable := _VARIABLE.fullmatch(value):
        return name, *variables.get(variable[1], (None, line))
    return name, None if "$" in value else value or "1", line


def _cmake_macros(text: str) -> list[BuildMacro]:
    variables: dict[str, tuple[str | None, int]] = {}
    found, conditions, line, at = [], 0, 1, 0
    for command in _CMAKE_COMMAND.finditer(text):
        line, at = line + text.count("\n", at, command.start()), command.start()
        word, inside = command[1].lower(), command[2]
        conditions += {"if": 1, "endif": -1}.get(word, 0)
        if word == "set" and (setting := _CMAKE_SET.match(inside)):
            is_sure = not conditions and "$" not in setting[2]
            variables[setting[1]] = setting[2] if is_sure else None, line
        given = _FLAG.findall(inside)
        if word.endswith("compile_definitions"):
            given += [each for each in _BARE.findall(inside) if each[1]]
        for name, value in given:
            found.append((name, None, line) if conditions else _resolved(name, value, line, variables))
    return found


def _make_macros(text: str) -> list[BuildMacro]:
    """A flag in a rule may belong to another target than the one that was built."""
    variables: dict[str, tuple[str | None, int]] = {}
    found: list[BuildMacro] = []
    has_conditions = re.search(r"^if(n?eq|n?def)", text, re.MULTILINE) is not None
    for number, line in enumerate(text.split("\n"), 1):
        if setting := _MAKE_SET.match(line):
            variables[setting[1]] = setting[2], number
        for name, value in _FLAG.findall(line):
            is_sure = not line.startswith("\t") and not has_conditions
            found.append(_resolved(name, value, number, variables) if is_sure else (name, None, number))
    return found
