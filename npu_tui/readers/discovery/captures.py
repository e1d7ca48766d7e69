"""Finds the captures at a path, each once, without reading their data.

Files get a role by name or content, and the role and the folders around it give the capture's root. So
the parent folder, the capture and any one file in it lead to the same capture.
"""

import os
import stat
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.found import Found
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.text import natural_key
from npu_tui.model.warnings import CaptureWarning
from npu_tui.readers.discovery import layout
from npu_tui.readers.discovery.roles import Member, Role, files_of
from npu_tui.readers.discovery.search import classify, search
from npu_tui.readers.warning_log import WarningLog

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
    path, log = os.path.abspath(path), WarningLog()
    file = _file_at(path)
    named, loose = classify([file], monitor, given=True) if file else search(path, monitor, log)
    if named:
        named = _completed(named, path, monitor, log)
    elif not loose:
        named = _around(path, monitor, log)
    if file and not (named or loose) and ".json" in file.name.lower():
        # Its events may begin too late to be seen. If not, the trace reader says what is wrong.
        loose = [Member(Role.TRACE, file)]

    found = _found(_group(dict.fromkeys(named)), loose)
    if file:
        holding = [each for each in found if path in each.files]
        found = holding or [each for each in found if _within(path, each.path)]
    return Discovery(tuple(sorted(found, key=lambda each: natural_key(each.path))), log.warnings)


def _file_at(path: str) -> DataFile | None:
    """None for a folder that can be listed."""
    try:
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            os.scandir(path).close()
            return None
    except OSError as error:
        raise InputError(path, error.strerror or "cannot be examined") from None
    if not stat.S_ISREG(status.st_mode):
        raise InputError(path, "is not a regular file or a folder")
    return DataFile(path, path, 0, status.st_size)


def _within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def _completed(members: list[Member], path: str, monitor: Monitor, log: WarningLog) -> list[Member]:
    """With the rest of each capture of which `path` holds only a part."""
    searched = {path}
    # A launch's other files can show that it is one of several, and so move the root further up.
    while roots := {root for _, root in _group(members) if not any(_within(root, top) for top in searched)}:
        for root in roots:
            is_whole = layout.MADE_BY_PROFILER.fullmatch(os.path.basename(root)) or any(
                member.role == Role.MANIFEST or os.path.basename(layout.launch_folder(member)).isdigit()
                for member in members
            )
            around = search(root, monitor, log, None if is_whole else layout.STRUCTURAL).named
            own = [group for (_, each), group in _group(around).items() if _within(root, each)]
            members = list(dict.fromkeys(members + [member for group in own for member in group]))
        searched |= roots
    return members


def _around(path: str, monitor: Monitor, log: WarningLog) -> list[Member]:
    """The capture that `path` lies in, though it holds no data itself."""
    parents = list(PurePosixPath(path).parents)[:_ANCESTORS_TRIED]
    root = next((str(each) for each in parents if layout.MADE_BY_PROFILER.fullmatch(each.name)), None)
    if root is not None:
        return search(root, monitor, log).named
    if not layout.BY_PRODUCTS.fullmatch(os.path.basename(path)):
        return []
    beside = search(os.path.dirname(path), monitor, log, layout.STRUCTURAL).named
    return _completed(beside, os.path.dirname(path), monitor, log)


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
        key = ("in-core run", run) if run else ("kernel profile", layout.kernel_root(folder, launch))
        groups[key] += launch
    return groups


def _found(groups: dict[tuple[str, str], list[Member]], loose: list[Member]) -> list[Found]:
    markers = {root: members for (kind, root), members in groups.items() if kind == "marker"}
    captures, loose = [], list(loose)
    for (kind, root), members in groups.items():
        if kind == "marker" or {member.role for member in members} <= _ONLY_COMPANIONS:
            continue
        if apart := _unrelated(root, members, is_marked=root in markers):
            loose += apart
        else:
            captures.append((kind, root, members + markers.get(root, [])))
    # Whatever else lies in a profiler's own folder is a by-product or a copy of that capture.
    owned = {
        root: any(member.role == Role.TASKS for member in members)
        for kind, root, members in captures
        if kind == "in-core run" or layout.MADE_BY_PROFILER.fullmatch(os.path.basename(root))
    }
    for member in loose:
        path = member.file.path
        owners = [has_tasks for root, has_tasks in owned.items() if _within(path, root)]
        if not owners or (member.role == Role.TASKS and not any(owners)):
            captures.append((_LOOSE_FORMATS.get(member.role, "kernel profile"), path, [member]))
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


def _unrelated(root: str, members: list[Member], is_marked: bool) -> list[Member]:
    """Files that merely lie in one folder, and are a capture each."""
    if any(os.path.dirname(member.file.path) != root for member in members):
        return []
    tables = [member for member in members if member.role == Role.TASKS]
    if sum("_slice_" not in member.file.name for member in tables) > 1:
        return tables  # Exports of several runs, copied side by side.
    if is_marked or not {member.role for member in members} <= {Role.TRACE, Role.OTHER_TRACE}:
        return []
    traces = [member for member in members if member.role == Role.TRACE]
    are_rivals = len(files_of(traces, Role.TRACE)) > 1 and len(layout.by_launch(traces)) == 1
    return [Member(Role.TRACE, member.file) for member in members] if len(members) == 1 or are_rivals else []


def _modified(file: DataFile) -> float:
    try:
        return os.stat(file.disk).st_mtime
    except OSError:
        return 0
