"""Finds the captures at a path, each once, without reading their data.

Files get a role by name or content, and the role and the folders around it give the capture's root. So
the parent folder, the capture and any one file in it lead to the same capture.
"""

import os
import re
import stat
from collections import defaultdict, deque
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from npu_tui.model import limits
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.found import Found
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.text import counted, natural_key
from npu_tui.model.warnings import CaptureWarning
from npu_tui.readers import layout
from npu_tui.readers.isolation import Log
from npu_tui.readers.roles import Member, Role, role_by_name
from npu_tui.readers.sniffing import WORTH_SNIFFING, role_by_content

_NEVER_SEARCHED = re.compile(r"\..*|dump|tmp_dump|raw_simulator|node_modules|__pycache__|site-packages")
_ANCESTORS_TRIED = 6
_LOOSE_FORMATS = {
    Role.CONTAINER: "container",
    Role.LOOSE_METRICS: "metric table",
    Role.STAMP_LOG: "time stamps",
    Role.STAMP_TABLE: "time stamps",
    Role.TASK_LIST: "task list",
    Role.TASKS: "application profile",
    Role.TRACE: "trace",
    Role.MANIFEST: "in-core run",
}
_ONLY_COMPANIONS = {
    Role.HARDWARE,
    Role.STATUS,
    Role.PRODUCER,
    Role.TASK_TYPES,
    Role.STATISTICS,
    Role.PROFILER_INFO,
}


class Discovery(NamedTuple):
    found: tuple[Found, ...]
    warnings: tuple[CaptureWarning, ...]


def discover(path: str | os.PathLike[str], monitor: Monitor = UNWATCHED) -> Discovery:
    """Raises `InputError` only if `path` itself cannot be examined."""
    path, log = os.path.abspath(path), Log()
    try:
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            os.scandir(path).close()
    except OSError as error:
        raise InputError(path, error.strerror or "cannot be examined") from None
    if stat.S_ISDIR(status.st_mode):
        named, loose = _walk(path, monitor, log)
    elif stat.S_ISREG(status.st_mode):
        named, loose = _classify([DataFile.on_disk(path)], given=True)
    else:
        raise InputError(path, "is not a regular file or a folder")

    roots = {root for _, root in _group(named)}
    if not (named or loose):
        ancestors = list(PurePosixPath(path).parents)[:_ANCESTORS_TRIED]
        roots = {str(each) for each in ancestors if layout.MADE_BY_PROFILER.fullmatch(each.name)}
    # What was named is only a part of these captures.
    for root in (root for root in roots if not _within(root, path)):
        whole = layout.MADE_BY_PROFILER.fullmatch(os.path.basename(root)) or any(
            os.path.basename(layout.launch_folder(member)).isdigit() for member in named
        )
        is_manifest = any(member.role == Role.MANIFEST for member in named)
        around, _ = _walk(root, monitor, log, only=None if whole or is_manifest else layout.STRUCTURAL)
        named += [
            member for (_, each), members in _group(around).items() if each == root for member in members
        ]

    found = _found(_group(dict.fromkeys(named)), loose)
    if stat.S_ISREG(status.st_mode):
        found = [each for each in found if path in each.files] or [
            each for each in found if _within(path, each.path)
        ]
    return Discovery(tuple(sorted(found, key=lambda each: natural_key(each.path))), log.warnings)


def _within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def _walk(
    top: str, monitor: Monitor, log: Log, only: re.Pattern[str] | None = None
) -> tuple[list[Member], list[Member]]:
    """Breadth first, so that the limit cuts off what is deepest. `only` restricts the folders entered."""
    named: list[Member] = []
    loose: list[Member] = []
    pending, links, seen = deque([(top, 0)]), deque[tuple[str, int]](), set()
    unreadable = too_deep = 0
    while pending or links:
        # Linked folders come last, so that a capture is listed under its own name.
        folder, depth = (pending or links).popleft()
        monitor.step(f"Searching {folder}")
        if len(seen) >= limits.FOLDERS_SEARCHED:
            log.warn(
                "search_stopped", f"The search stopped at the limit of {limits.FOLDERS_SEARCHED:,} folders."
            )
            break
        files = []
        try:
            status = os.stat(folder)
            if (status.st_dev, status.st_ino) in seen:
                continue
            seen.add((status.st_dev, status.st_ino))
            with os.scandir(folder) as entries:
                for entry in entries:
                    if os.path.isdir(entry):
                        if not _NEVER_SEARCHED.fullmatch(entry.name) and (
                            only is None or only.fullmatch(entry.name)
                        ):
                            too_deep += depth >= limits.FOLDER_DEPTH
                            if depth < limits.FOLDER_DEPTH:
                                (links if entry.is_symlink() else pending).append((entry.path, depth + 1))
                    elif _is_candidate(entry, sniff=only is None) and os.path.isfile(entry):
                        files.append(DataFile(entry.path, entry.path, 0, entry.stat().st_size))
        except OSError:
            unreadable += 1
        for group, more in zip((named, loose), _classify(files, monitor=monitor), strict=True):
            group += more
    if unreadable:
        log.warn("folders_unreadable", f"{counted(unreadable, 'folder')} could not be searched.", unreadable)
    if too_deep:
        message = (
            f"{counted(too_deep, 'folder')} deeper than the limit of {limits.FOLDER_DEPTH} went unsearched."
        )
        log.warn("search_stopped", message, too_deep)
    return named, loose


def _is_candidate(entry: os.DirEntry[str], sniff: bool) -> bool:
    # `._x` is what macOS leaves beside every file that it copies.
    known = role_by_name(entry.path) or (sniff and WORTH_SNIFFING.fullmatch(entry.name))
    return bool(known) and not entry.name.startswith(".")


def _classify(
    files: Iterable[DataFile], given: bool = False, monitor: Monitor = UNWATCHED
) -> tuple[list[Member], list[Member]]:
    """Files under a profiler's own names, and files that are a capture each."""
    named, loose = [], []
    for file in files:
        monitor.check()
        role = role_by_name(file.path)
        if role is not None and role != Role.CONTAINER:
            named.append(Member(role, file))
        elif role := role_by_content(file, named=given) or (role if given else None):
            loose.append(Member(role, file))
    return named, loose


def _group(members: Iterable[Member]) -> dict[tuple[str, str], list[Member]]:
    """By format and root."""
    groups: dict[tuple[str, str], list[Member]] = defaultdict(list)
    launches: dict[str, list[Member]] = defaultdict(list)
    for member in members:
        if member.role in layout.KERNEL_ROLES:
            launches[layout.launch_folder(member)].append(member)
        elif member.role in layout.APPLICATION_ROLES:
            groups["application profile", layout.application_root(member)].append(member)
        elif member.role == Role.STAMP_TABLE:
            groups["time stamps", layout.stamp_root(member)].append(member)
        else:
            kind = "in-core run" if member.role == Role.MANIFEST else "marker"
            groups[kind, os.path.dirname(member.file.path)].append(member)
    runs = [root for kind, root in groups if kind == "in-core run"]
    for folder, launch in launches.items():
        run = next((root for root in runs if _within(folder, root)), None)
        groups[("in-core run", run) if run else ("kernel profile", layout.kernel_root(folder, launch))] += (
            launch
        )
    return groups


def _found(groups: dict[tuple[str, str], list[Member]], loose: list[Member]) -> list[Found]:
    markers = {root: members for (kind, root), members in groups.items() if kind == "marker"}
    captures = []
    for (kind, root), members in groups.items():
        roles = {member.role for member in members}
        if kind == "marker" or roles <= _ONLY_COMPANIONS:
            continue
        tables = [member for member in members if member.role == Role.TASKS]
        beside = all(os.path.dirname(member.file.path) == root for member in members)
        if beside and sum("_slice_" not in member.file.name for member in tables) > 1:
            loose += tables  # Exports of several runs, copied side by side.
        elif beside and len(members) == 1 and roles <= {Role.TRACE, Role.OTHER_TRACE} and root not in markers:
            loose.append(Member(Role.TRACE, members[0].file))
        else:
            captures.append((kind, root, members + markers.get(root, [])))
    # Whatever else lies in a profiler's own folder is a by-product or a copy of that capture.
    owned = [
        root
        for kind, root, _ in captures
        if kind == "in-core run" or layout.MADE_BY_PROFILER.fullmatch(os.path.basename(root))
    ]
    captures += [
        (_LOOSE_FORMATS.get(member.role, "kernel profile"), member.file.path, [member])
        for member in loose
        if not any(_within(member.file.path, root) for root in owned)
    ]
    return [
        Found(
            root,
            kind,
            tuple(sorted(member.file.path for member in members)),
            max(_modified(member.file) for member in members),
            sum(member.file.size for member in members),
        )
        for kind, root, members in captures
    ]


def _modified(file: DataFile) -> float:
    try:
        return os.stat(file.disk).st_mtime
    except OSError:
        return 0
