"""A file of cases, as CSV or as the ops-tune workbench's JSONL: one recipe for each case."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from npu_tui.collect.recipes import fill, placeholders
from npu_tui.model import limits
from npu_tui.model.errors import InputError, UsageError
from npu_tui.model.files import DataFile
from npu_tui.model.language import tr
from npu_tui.model.recipe import REPEAT_FOLDER, Recipe
from npu_tui.model.tensors import data_type
from npu_tui.model.text import first_few, printable
from npu_tui.readers.streams import BOM, read_all
from npu_tui.readers.tables.cells import find_header
from npu_tui.readers.tables.sheets import read_sheet

_OPTIONAL_COLUMNS = {"attrs": "", "ref_impl": ""}
_FOLDER_NAME = re.compile(r"\w[\w.+=,@-]{0,79}")
_LISTED_SHAPE = re.compile(r"[\[(]\s*(\d+(?:\s*[,，;]\s*\d+)*)\s*,?\s*[\])]")
_OPEN_BRACKET = re.compile(r"[\[(][\d\s]*")


class Case(Struct, frozen=True):
    id: str
    values: dict[str, str]
    """By column, in lower case."""
    recipe: Recipe

    @property
    def shape(self) -> str:
        return plain_shape(self.values.get("shape", ""))


class _Input(Struct):
    type: str = ""
    name: str | None = None
    dtype: str = ""
    shape: Any = None
    value: Any = msgspec.UNSET

    @property
    def is_tensor(self) -> bool:
        return self.type.strip().lower() == "tensor"


class _Line(Struct):
    inputs: list[_Input]
    case_id: str | int | None = None
    name: str | None = None


def plain_shape(text: str) -> str:
    """`8448x4096` for `[8448,4096]`. Other text stays as it is."""
    listed = _LISTED_SHAPE.fullmatch(text)
    return "x".join(re.findall(r"\d+", listed[1])) if listed else text


def read_cases(recipe: Recipe) -> tuple[Case, ...]:
    assert recipe.cases is not None
    path = Path(recipe.cases)
    cases: dict[str, Case] = {}
    for values in _rows(path):
        name = values["case_id"]
        if not _FOLDER_NAME.fullmatch(name) or name == "dump" or REPEAT_FOLDER.fullmatch(name):
            reason = tr(
                "case_id {name} cannot name a folder; use letters, digits, _ . and -", name=repr(name)
            )
            raise InputError(path, reason)
        if name in cases:
            raise InputError(path, tr("case_id {name} occurs twice", name=repr(name)))
        cases[name] = Case(name, values, _recipe_for(recipe, values))
    if not cases:
        raise InputError(path, tr("it has no cases"))
    _check_placeholders(recipe, tuple(cases.values()))
    return tuple(cases.values())


def _recipe_for(recipe: Recipe, values: dict[str, str]) -> Recipe:
    """The application gets a shape as it was written. The build runs once, before any case."""
    tensors = fill(replace(recipe, build=None, check=None), {k: plain_shape(v) for k, v in values.items()})
    return replace(fill(recipe, values), cases=None, build=recipe.build, tensors=tensors.tensors)


def _rows(path: Path) -> list[dict[str, str]]:
    if not path.is_file():
        raise InputError(path, tr("no such file"))
    file = DataFile.on_disk(path)
    content = read_all(file, limits.TABLE_BYTES).removeprefix(BOM)
    if not content.strip():
        return []
    is_json = path.suffix.lower() in (".jsonl", ".json") or content.lstrip().startswith(b"{")
    rows = _json_rows(path, content) if is_json else _table_rows(file, content)
    return [_OPTIONAL_COLUMNS | row for row in rows]


def _table_rows(file: DataFile, content: bytes) -> list[dict[str, str]]:
    if not find_header(content, _names_cases):
        # The first line of several cells is likelier the header than a title is.
        header = find_header(content, lambda cells: len(cells - {""}) > 1) or find_header(content, any)
        if header and b"\0" not in content:
            columns = printable(first_few([title[:30] for title in header.titles if title]))
            reason = tr("it has no column case_id to name each case, only {columns}", columns=columns)
            raise InputError(file.path, reason)
    sheet = read_sheet(file, _names_cases)
    if sheet.warnings:  # A case that is left out would be missed only in the comparison.
        raise InputError(file.path, sheet.warnings[0].message)
    cells = {name: sheet.texts(name) for name in sheet.names}
    for name, column in cells.items():
        for row, cell in enumerate(column):
            if _OPEN_BRACKET.fullmatch(cell):
                raise sheet.error(row, name, tr("is cut at a comma: put the whole shape in double quotes"))
    return [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]


def _names_cases(cells: set[str]) -> bool:
    return "case_id" in cells


def _json_rows(path: Path, content: bytes) -> list[dict[str, str]]:
    rows = []
    for number, line in enumerate(content.splitlines(), 1):
        if not line.strip():
            continue
        try:
            rows.append(_json_row(msgspec.json.decode(line, type=_Line), number))
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            reason = tr("line {line} is no case: {reason}", line=number, reason=printable(str(error)))
            raise InputError(path, reason) from None
    return rows


def _json_row(line: _Line, number: int) -> dict[str, str]:
    """The values that the workbench's `jsonl_to_cases.py` gives, so that one application serves both."""
    tensors = [each for each in line.inputs if each.is_tensor]
    if not (tensors and tensors[0].shape and tensors[0].dtype):
        raise ValueError(tr("its inputs need a tensor with a shape and a dtype"))
    dtype = data_type(tensors[0].dtype)
    attributes = [each for each in line.inputs if not each.is_tensor and each.value is not msgspec.UNSET]
    if not all(each.name for each in attributes):
        raise ValueError(tr("an input has a value and no name"))
    return {
        "case_id": str(line.case_id or line.name or f"c{number:02d}"),
        "shape": _spelled(msgspec.convert(tensors[0].shape, list[int], strict=False)),
        "dtype": dtype.short if dtype else printable(tensors[0].dtype),
        "attrs": ",".join(f"{_spelled(each.name)}={_spelled(each.value)}" for each in attributes),
    }


def _spelled(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return printable("x".join(map(str, value)) if isinstance(value, list) else str(value))


def _check_placeholders(recipe: Recipe, cases: Sequence[Case]) -> None:
    started_with = (*recipe.command, *recipe.environment.values())
    if unknown := placeholders(*started_with, recipe.tensors) - cases[0].values.keys():
        name = "{" + min(unknown) + "}"
        raise UsageError(tr("{file} has no column for {placeholder}", file=recipe.cases, placeholder=name))
    if len(cases) > 1 and not placeholders(*started_with):
        raise UsageError(tr("every case would run the same command: put a column in it, such as {shape}"))
