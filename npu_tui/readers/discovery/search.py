"""Searches folders for files that have a role, within bounds and through symbolic links that loop."""

import os
import re
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from npu_tui.model import limits
from npu_tui.model.files import DataFile
from npu_tui.model.language import tr, trn
from npu_tui.model.progress import Monitor
from npu_tui.readers.discovery.roles import Member, Role
from npu_tui.readers.discovery.sniffing import (
    WORKBOOK,
    WORTH_SNIFFING,
    file_index,
    role_by_content,
    role_by_name,
)
from npu_tui.readers.warning_log import WarningLog

_NEVER_SEARCHED = re.compile(r"\..*|dump|tmp_dump|raw_simulator|node_modules|__pycache__|site-packages")


class Files(NamedTuple):
    named: list[Member]
    """Under a profiler's own names, so that the folders around them say which capture they belong to."""
    loose: list[Member]
    """Known by their content. Each is a capture."""


def classify(files: Iterable[DataFile], monitor: Monitor, *, given: bool = False) -> Files:
    """`given`: the user named these very files."""
    result, named_in = Files([], []), file_index().named_in
    for file in files:
        monitor.check()
        if not given and WORKBOOK.search(file.name) and os.path.exists(WORKBOOK.sub(".csv", file.path)):
            continue
        role = role_by_name(file.path)
        if role == Role.STEP_TOTALS and role_by_content(file) == Role.CLUSTER_STEPS:
            role = None  # A cluster's table, under the name of one rank's.
        if role is not None and (role not in named_in or named_in[role].group):
            result.named.append(Member(role, file))
            continue
        # Other programs write `.rep` too. Any other container that is damaged is listed, to be reported.
        trusts_name = given or not re.search(r"(?<!\.npu)\.rep$", file.name, re.IGNORECASE)
        if role := (role if trusts_name else None) or role_by_content(file, named=given):
            result.loose.append(Member(role, file))
    return result


def search(top: str, monitor: Monitor, log: WarningLog, only: re.Pattern[str] | None = None) -> Files:
    """Breadth first, so that the limit cuts off what is deepest. `only` restricts the folders entered."""
    result = Files([], [])
    pending, links = deque([(top, 0)]), deque[tuple[str, int]]()
    seen: set[tuple[int, int]] = set()
    unreadable = too_deep = 0
    while pending or links:
        # Linked folders come last, so that a capture is listed under its own name.
        folder, depth = (pending or links).popleft()
        monitor.step(tr("Searching {folder}", folder=folder))
        if len(seen) >= limits.FOLDERS_SEARCHED:
            message = tr("The search stopped at the limit of {limit} folders.", limit=f"{len(seen):,}")
            log.warn("search_stopped", message)
            break
        try:
            status = os.stat(folder)
            if (status.st_dev, status.st_ino) in seen:
                continue
            seen.add((status.st_dev, status.st_ino))
            folders, files = _list(folder, only)
        except OSError:
            unreadable += 1
            continue
        if depth >= limits.FOLDER_DEPTH:
            too_deep += len(folders)
        else:
            for entry in folders:
                (links if entry.is_symlink() else pending).append((entry.path, depth + 1))
        named, loose = classify(files, monitor)
        result.named.extend(named)
        result.loose.extend(loose)
    _warn_of_unsearched(unreadable, too_deep, log)
    return result


def _warn_of_unsearched(unreadable: int, too_deep: int, log: WarningLog) -> None:
    if unreadable:
        message = trn(
            "{count} folder could not be searched.", "{count} folders could not be searched.", unreadable
        )
        log.warn("folders_unreadable", message, unreadable)
    if too_deep:
        message = trn(
            "{count} folder deeper than the limit of {limit} was not searched.",
            "{count} folders deeper than the limit of {limit} were not searched.",
            too_deep,
            limit=limits.FOLDER_DEPTH,
        )
        log.warn("search_stopped", message, too_deep)


def _list(folder: str, only: re.Pattern[str] | None) -> tuple[list[os.DirEntry[str]], list[DataFile]]:
    """The folders to enter and the files to look at. Pipes and devices are never opened."""
    folders, files = [], []
    with os.scandir(folder) as entries:
        for entry in entries:
            # A link may loop, which `os.path` answers with False. The entry itself needs no system call.
            is_link = entry.is_symlink()
            if os.path.isdir(entry) if is_link else entry.is_dir():
                if not _NEVER_SEARCHED.fullmatch(entry.name) and (only is None or only.fullmatch(entry.name)):
                    folders.append(entry)
            elif is_candidate(entry.name, sniff=only is None) and (
                os.path.isfile(entry) if is_link else entry.is_file()
            ):
                files.append(DataFile(entry.path, entry.path, 0, entry.stat().st_size))
    return folders, files


def is_candidate(name: str, *, sniff: bool = True) -> bool:
    """Whether a search looks at a file of this name."""
    known = (sniff and WORTH_SNIFFING.fullmatch(name)) or file_index().kind_named(name)
    # `._x` is what macOS leaves beside every file that it copies.
    return bool(known) and not name.startswith(".")
