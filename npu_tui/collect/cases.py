"""A cases.csv: one recipe per row, and the record of which rows are done."""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from npu_tui.collect.folder import scratch_folder
from npu_tui.collect.session import CollectSession, Harvest
from npu_tui.model.errors import Cancelled, CollectionError, InputError, UsageError
from npu_tui.model.files import DataFile
from npu_tui.model.recipe import Recipe
from npu_tui.model.text import counted, printable
from npu_tui.model.warnings import CaptureWarning
from npu_tui.readers.discovery.layout import MADE_BY_PROFILER
from npu_tui.readers.tables.sheets import read_sheet

_PLACEHOLDER = re.compile(r"(?<!\$)\{([A-Za-z_]\w*)\}")
_OPTIONAL_COLUMNS = {"attrs": "", "ref_impl": ""}
_FOLDER_NAME = re.compile(r"\w[\w.+=,@-]{0,79}")


class Case(Struct, frozen=True):
    id: str
    values: dict[str, str]
    """By column, in lower case."""
    recipe: Recipe


def read_cases(recipe: Recipe) -> tuple[Case, ...]:
    assert recipe.cases is not None
    path = Path(recipe.cases)
    if not path.is_file():
        raise InputError(path, "no such file")
    try:
        sheet = read_sheet(DataFile.on_disk(path), lambda cells: "case_id" in cells)
    except InputError as error:
        raise InputError(path, f"{error.reason} (cases need a header with case_id, and a row each)") from None
    if sheet.warnings:  # A case that is left out would be missed only in the comparison.
        raise InputError(path, sheet.warnings[0].message)
    columns = {name: sheet.texts(name) for name in sheet.names}
    cases: dict[str, Case] = {}
    for row in zip(*columns.values(), strict=True):
        values = _OPTIONAL_COLUMNS | {
            name: (cell or "").strip() for name, cell in zip(columns, row, strict=True)
        }
        name = values["case_id"]
        if not _FOLDER_NAME.fullmatch(name) or name == "dump":
            raise InputError(path, f"case_id {name!r} cannot name a folder; use letters, digits, _ . and -")
        if name in cases:
            raise InputError(path, f"case_id {name!r} occurs twice")
        cases[name] = Case(name, values, _filled(recipe, values))
    if not cases:
        raise InputError(path, "it has no cases")
    if len(cases) > 1 and not any(map(_PLACEHOLDER.search, (*recipe.command, *recipe.environment.values()))):
        raise UsageError("every case would run the same command: put a column in it, such as {shape}")
    return tuple(cases.values())


def _filled(recipe: Recipe, values: dict[str, str]) -> Recipe:
    def value_of(match: re.Match[str]) -> str:
        if match[1].lower() not in values:
            raise UsageError(f"{recipe.cases} has no column for {match[0]}")
        return values[match[1].lower()]

    return replace(
        recipe,
        cases=None,
        command=tuple(_PLACEHOLDER.sub(value_of, word) for word in recipe.command),
        environment={name: _PLACEHOLDER.sub(value_of, text) for name, text in recipe.environment.items()},
    )


def batch_key(recipe: Recipe) -> str:
    """The same for a batch that is started again, even with a longer time limit."""
    essence = replace(recipe, time_limit_s=None, offered=())
    return hashlib.sha256(ascii(essence).encode()).hexdigest()[:12]


def fingerprint(case: Case) -> str:
    """Of the row and of the program and script that it runs, so that a rebuilt kernel is measured again."""
    digest = hashlib.sha256(ascii(case.values).encode())
    program, *arguments = case.recipe.command
    for word in (program, *(word for word in arguments if word.endswith((".py", ".sh", ".so")))):
        path = os.path.join(case.recipe.folder or os.curdir, word)
        with suppress(OSError):
            if os.path.isfile(path):
                digest.update(Path(path).read_bytes())
    return digest.hexdigest()


class _Done(Struct):
    fingerprint: str
    warnings: tuple[CaptureWarning, ...]


class Ledger:
    """The finished cases of a batch. `data` has a sub-folder for each; its record is written last."""

    def __init__(self, folder: Path) -> None:
        self.data, self._records = folder / "cases", folder / "done"
        for each in (self.data, self._records):
            each.mkdir(exist_ok=True)

    def finished(self, case: str, fingerprint: str) -> tuple[CaptureWarning, ...] | None:
        """The case's warnings; None if it has yet to run."""
        with suppress(OSError, msgspec.DecodeError):
            done = msgspec.json.decode((self._records / case).read_bytes(), type=_Done)
            if done.fingerprint == fingerprint and (self.data / case).is_dir():
                return done.warnings
        return None

    def keep_only(self, cases: set[str]) -> None:
        for name in {*os.listdir(self._records), *os.listdir(self.data)} - cases:
            (self._records / name).unlink(missing_ok=True)
            shutil.rmtree(self.data / name, ignore_errors=True)

    def add(self, case: str, fingerprint: str, outcome: Harvest) -> None:
        target = self.data / case
        if not all(map(MADE_BY_PROFILER.fullmatch, os.listdir(outcome.folder))):
            # A comparison takes the path up to a profiler's own folder for the case, so there must be one.
            target.mkdir()
            target /= f"report_{time.time_ns() // 10**6}_0"
        shutil.move(outcome.folder, target)
        (self._records / case).write_bytes(msgspec.json.encode(_Done(fingerprint, outcome.warnings)))


def profile_cases(
    session: CollectSession, cases: Sequence[Case], ledger: Ledger, restart: bool
) -> tuple[list[CaptureWarning], dict[str, str]]:
    """The warnings, and why each failed case failed."""
    prints = {case.id: fingerprint(case) for case in cases}
    done = {name for name in prints if not restart and ledger.finished(name, prints[name]) is not None}
    ledger.keep_only(done)
    warnings, failed = [], {}
    if done:
        message = (
            f"{len(done)} of {counted(len(cases), 'case')} had been measured before a stop, and not again."
        )
        warnings.append(CaptureWarning("cases_resumed", message, len(done)))
        session.log.say(message)
    for index, case in enumerate(cases):
        if case.id not in done:
            session.case = f"Case {index + 1} of {len(cases)}, {case.id}: ", index / len(cases)
            session.start_clock(case.recipe.time_limit_s)
            try:
                with scratch_folder(ledger.data.parent) as scratch:
                    outcome = session.profile(case.recipe, scratch)
                    if outcome.stopped == "cancelled":
                        raise Cancelled
                    ledger.add(case.id, prints[case.id], outcome)
            except CollectionError as failure:
                failed[case.id] = printable(str(failure))
                warnings.append(CaptureWarning("case_failed", f"Case {case.id} failed: {failed[case.id]}."))
                session.log.say(warnings[-1].message)
        for warning in ledger.finished(case.id, prints[case.id]) or ():
            warnings.append(replace(warning, message=f"Case {case.id}: {warning.message}"))
    session.case = "", None
    if len(failed) == len(cases):
        raise CollectionError(f"every case failed; in {cases[0].id}, {failed[cases[0].id]}")
    return warnings, failed
