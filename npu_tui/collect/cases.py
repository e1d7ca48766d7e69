"""A batch of cases, and the record of which are done."""

import hashlib
import os
import shutil
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from npu_tui.collect.case_files import Case
from npu_tui.collect.code_state import read_code_state
from npu_tui.collect.failure import StepFailed
from npu_tui.collect.folder import file_under, scratch_folder
from npu_tui.collect.profiled import ProfiledData
from npu_tui.collect.session import CollectSession
from npu_tui.model.disk import write_whole
from npu_tui.model.errors import Cancelled
from npu_tui.model.language import in_english, tr
from npu_tui.model.recipe import CollectFailure, Recipe
from npu_tui.model.warnings import CaptureWarning


def batch_key(recipe: Recipe, values: dict[str, str]) -> str:
    """The same for a batch that is started again, even with a longer time limit."""
    essence = replace(recipe, time_limit_s=None, offered=())
    return hashlib.sha256(ascii((essence, values)).encode()).hexdigest()[:12]


def fingerprint(case: Case, code: Collection[str] = ()) -> str:
    """Of the row and of the program and script that it runs, so that a rebuilt kernel is measured again.

    `code` holds the hashes of the project's source files, for a kernel in a library or another module.
    """
    digest = hashlib.sha256(ascii((case.values, sorted(code))).encode())
    program, *arguments = case.recipe.command
    for word in (program, *(word for word in arguments if word.endswith((".py", ".sh", ".so")))):
        path = os.path.join(case.recipe.folder or os.curdir, word)
        with suppress(OSError):
            if os.path.isfile(path):
                digest.update(Path(path).read_bytes())
    return digest.hexdigest()


class FinishedCase(Struct, frozen=True):
    fingerprint: str
    warnings: tuple[CaptureWarning, ...]
    failure: CollectFailure | None = None
    repeats: int = 1
    check_passed: bool | None = None


class Ledger:
    """The finished cases of a batch. `data` has a sub-folder for each; its record is written last."""

    def __init__(self, folder: Path) -> None:
        self.data, self._records = folder / "cases", folder / "done"
        for each in (self.data, self._records):
            each.mkdir(exist_ok=True)

    def finished(self, case: str, fingerprint: str) -> FinishedCase | None:
        with suppress(OSError, msgspec.DecodeError):
            done = msgspec.json.decode((self._records / case).read_bytes(), type=FinishedCase)
            if done.fingerprint == fingerprint and (self.data / case).is_dir():
                return done
        return None

    def keep_only(self, cases: Collection[str]) -> None:
        for name in {*os.listdir(self._records), *os.listdir(self.data)}.difference(cases):
            (self._records / name).unlink(missing_ok=True)
            shutil.rmtree(self.data / name, ignore_errors=True)

    def add(self, case: Case, fingerprint: str, profiled: ProfiledData) -> FinishedCase:
        is_repeated = (case.recipe.repeat or 1) > 1
        (shutil.move if is_repeated else file_under)(profiled.folder, self.data / case.id)
        done = FinishedCase(
            fingerprint, profiled.warnings, profiled.failure, profiled.repeats, profiled.check_passed
        )
        write_whole(self._records / case.id, msgspec.json.encode(done))
        return done


class CaseBatch(Struct, frozen=True):
    profiled: ProfiledData
    finished: dict[str, FinishedCase]
    failed: dict[str, CollectFailure]
    """The cases that have no data."""


def profile_cases(
    session: CollectSession, cases: Sequence[Case], ledger: Ledger, *, restart: bool
) -> CaseBatch:
    code = read_code_state(cases[0].recipe, None).hashes.values()
    prints = {case.id: fingerprint(case, code) for case in cases}
    resumed = {name: done for name in prints if not restart and (done := ledger.finished(name, prints[name]))}
    ledger.keep_only(resumed)
    finished, failed = dict(resumed), {}
    for index, case in enumerate(cases):
        if case.id in resumed:
            continue
        name = tr("Case {number} of {count}, {case}", number=index + 1, count=len(cases), case=case.id)
        session.start_clock(case.recipe.time_limit_s)
        try:
            with session.part(name, index, len(cases)), scratch_folder(ledger.data.parent) as scratch:
                profiled = session.measure(case.recipe, scratch)
                if profiled.stopped == "cancelled":
                    raise Cancelled
                finished[case.id] = ledger.add(case, prints[case.id], profiled)
        except StepFailed as error:
            failed[case.id] = error.failure
            session.log.say(_failed_case(case.id, error.failure))
    if not finished:
        first = failed[cases[0].id]
        raise StepFailed(first.kind, tr("Every case failed."), _failed_case(cases[0].id, first))
    return CaseBatch(_whole_profiled(ledger.data, finished, failed, len(resumed)), finished, failed)


def _failed_case(case: str, failure: CollectFailure) -> str:
    return tr("Case {case} failed. {reason}", case=case, reason=failure.reason)


@in_english()
def _whole_profiled(
    folder: Path, finished: dict[str, FinishedCase], failed: dict[str, CollectFailure], resumed: int
) -> ProfiledData:
    warnings = [
        CaptureWarning("case_failed", _failed_case(case, failure)) for case, failure in failed.items()
    ]
    for case, done in finished.items():
        for warning in done.warnings:
            message = tr("Case {case}: {warning}", case=case, warning=warning.message)
            warnings.append(replace(warning, message=message))
    if resumed:
        message = tr(
            "{resumed} of {count} cases were measured before a stop, and were not measured again.",
            resumed=resumed,
            count=len(finished) + len(failed),
        )
        warnings.insert(0, CaptureWarning("cases_resumed", message, resumed))
    failures = failed | {case: done.failure for case, done in finished.items() if done.failure}
    named = [replace(failure, reason=_failed_case(case, failure)) for case, failure in failures.items()]
    checks = [done.check_passed for done in finished.values() if done.check_passed is not None]
    return ProfiledData(
        folder=folder,
        capture=folder,
        warnings=tuple(warnings),
        failure=named[0] if named else None,
        repeats=min(done.repeats for done in finished.values()),
        check_passed=all(checks) if checks else None,
    )
