"""Finds the captures at a path, each once, without reading their data.

Files get a role by name or content, and the role and the folders around it give the capture's root. So
the parent folder, the capture and any one file in it lead to the same capture.
"""

import os
import re
import stat
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.found import Found
from npu_tui.model.language import tr, trn
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.text import first_few, natural_key
from npu_tui.model.warnings import CaptureWarning
from npu_tui.readers.archives.names import SUFFIX, is_tar, on_disk
from npu_tui.readers.discovery import layout
from npu_tui.readers.discovery.formats import CaptureFormat, format_named
from npu_tui.readers.discovery.roles import Member, Role, files_of
from npu_tui.readers.discovery.search import Files, classify, search
from npu_tui.readers.discovery.sniffing import file_index
from npu_tui.readers.discovery.unfinished import unmerged_log
from npu_tui.readers.streams import read_head
from npu_tui.readers.warning_log import WarningLog

_ANCESTORS_TRIED = 6
_MARKER = "marker"
_FULLEST_FIRST = (
    Role.TASKS,
    Role.DATABASE,
    Role.TIMELINE,
    Role.TASK_TYPES,
    Role.OPERATOR_TOTALS,
    Role.STEP_TOTALS,
)
_BESIDE_RAW_DATA = {Role.SAMPLE_SETTINGS, Role.DEVICE_INFO}
ARCHIVE = "archive"
"""The format of a zip or tar file. What it holds is found out when it is read."""


class Discovery(NamedTuple):
    found: tuple[Found, ...]
    warnings: tuple[CaptureWarning, ...] = ()
    unexported: tuple[str, ...] = ()
    """Folders of a profiler's raw data, which must be exported before they can be read."""


def discover(path: str | os.PathLike[str], monitor: Monitor = UNWATCHED) -> Discovery:
    """Raises `InputError` only if `path` itself cannot be examined."""
    path, log = os.path.abspath(path), WarningLog()
    file = _file_at(on_disk(path))
    if file and (SUFFIX.search(file.name) or is_tar(read_head(file))):
        return Discovery((_archive(path, file),))
    if file:
        path = file.path
    named, loose = _files_for(path, file, monitor, log)
    groups = _group(dict.fromkeys(named))
    found = _found(groups, loose)
    unexported = _unexported(groups, found)
    if file:
        holding = [each for each in found if path in each.files]
        found = holding or [each for each in found if _within(path, each.path)]
    elif not (found or unexported):
        found = _archives_in(path)
    else:
        _warn_of_unopened(_archives_in(path), log)
    return Discovery(tuple(sorted(found, key=lambda each: natural_key(each.path))), log.warnings, unexported)


def _files_for(path: str, file: DataFile | None, monitor: Monitor, log: WarningLog) -> Files:
    """Those of every capture that `path` holds, or is a part of."""
    named, loose = classify([file], monitor, given=True) if file else search(path, monitor, log)
    if named:
        named = _completed(named, path, monitor, log)
    elif not loose:
        named = _around(path, monitor, log)
    if file and not (named or loose) and ".json" in file.name.lower():
        # Its events may begin too late to be seen. If not, the trace reader says what is wrong.
        loose = [Member(Role.TRACE, file)]
    return Files(named, loose)


def _archive(path: str, file: DataFile) -> Found:
    return Found(path, ARCHIVE, (file.path,), _modified(file), file.size)


def _archives_in(folder: str) -> list[Found]:
    paths = [
        os.path.join(folder, name) for name in os.listdir(folder) if SUFFIX.search(name) and name[0] != "."
    ]
    return [_archive(path, DataFile.on_disk(path)) for path in filter(os.path.isfile, paths)]


def _warn_of_unopened(archives: list[Found], log: WarningLog) -> None:
    """Beside a capture, an archive is mostly its copy. One with no folder of its name may be another rank."""
    names = [os.path.basename(each.path) for each in archives if not os.path.isdir(SUFFIX.sub("", each.path))]
    if names:
        message = trn(
            "{count} archive beside the captures was not opened: {names}. Give its path to open it.",
            "{count} archives beside the captures were not opened: {names}. Give their paths to open them.",
            len(names),
            names=first_few(sorted(names, key=natural_key)),
        )
        log.warn("archives_unopened", message, len(names))


def _unexported(groups: dict[tuple[str, str], list[Member]], found: list[Found]) -> tuple[str, ...]:
    """The `PROF_*` folders that hold what msprof writes while it collects, and no capture."""
    raw: set[str] = set()
    for (_, root), members in groups.items():
        folders = {layout.own_folder(each) for each in members if each.role in _BESIDE_RAW_DATA} - {root}
        if folders and not any(_within(each.path, root) for each in found):
            raw.update(map(os.path.dirname, folders))
    return tuple(sorted(raw))


def _file_at(path: str) -> DataFile | None:
    """None for a folder that can be listed."""
    try:
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            os.scandir(path).close()
            return None
    except OSError as error:
        raise InputError(path, error.strerror or tr("cannot be examined")) from None
    if not stat.S_ISREG(status.st_mode):
        raise InputError(path, tr("is not a regular file or a folder"))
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
    named_in = file_index().named_in
    by_format: dict[CaptureFormat | None, list[Member]] = defaultdict(list)
    for member in members:
        by_format[named_in.get(member.role)].append(member)
    groups: dict[tuple[str, str], list[Member]] = {}
    for owner, own in by_format.items():
        group = owner.group if owner and owner.group else layout.by_root(layout.own_folder)
        groups |= {(owner.name if owner else _MARKER, root): files for root, files in group(own).items()}
    contained = {owner.name: owner.contains for owner in by_format if owner and owner.contains}
    for name, root in [key for key in groups if key[0] in contained]:
        for part in [key for key in groups if key[0] == contained[name] and _within(key[1], root)]:
            groups[name, root] += groups.pop(part)
    return groups


def _found(groups: dict[tuple[str, str], list[Member]], loose: list[Member]) -> list[Found]:
    index = file_index()
    markers = {root: members for (name, root), members in groups.items() if name == _MARKER}
    captures, loose = {}, list(loose)
    for (name, root), members in groups.items():
        if {member.role for member in members} <= index.companions or _is_converted(name, root, loose):
            continue
        if apart := _unrelated(root, members, is_marked=root in markers):
            loose += apart
        else:
            captures[name, root] = members + markers.get(root, [])
    for member in _without_by_products(loose, captures):
        captures[index.alone_in[member.role].name, member.file.path] = [member]
    return [
        Found(
            root,
            name,
            _paths_of(members),
            max(_modified(member.file) for member in members),
            sum(member.file.size for member in members),
        )
        for (name, root), members in captures.items()
    ]


def _paths_of(members: list[Member]) -> tuple[str, ...]:
    """With a database's log, so that a copy of these files still shows that it is unfinished."""
    paths = [member.file.path for member in members]
    return tuple(sorted([*paths, *filter(None, map(unmerged_log, paths))]))


def _is_converted(name: str, root: str, loose: list[Member]) -> bool:
    pattern = format_named(name).converted_to
    beside = (member.file.name for member in loose if layout.own_folder(member) == root)
    return pattern is not None and any(re.fullmatch(pattern, each) for each in beside)


def _without_by_products(loose: list[Member], captures: dict[tuple[str, str], list[Member]]) -> list[Member]:
    """Whatever else lies in a profiler's own folder is a by-product or a copy of that capture."""
    owned = {
        root: any(member.role == Role.TASKS for member in members)
        for (name, root), members in captures.items()
        if format_named(name).contains or layout.MADE_BY_PROFILER.fullmatch(os.path.basename(root))
    }

    def is_own_capture(member: Member) -> bool:
        owners = [has_tasks for root, has_tasks in owned.items() if _within(member.file.path, root)]
        return not owners or (member.role == Role.TASKS and not any(owners))

    return list(filter(is_own_capture, loose))


def _unrelated(root: str, members: list[Member], is_marked: bool) -> list[Member]:
    """Files that merely lie in one folder, and are a capture each."""
    if any(os.path.dirname(member.file.path) != root for member in members):
        return []
    if exports := _exports_side_by_side(root, members):
        return exports
    if is_marked or not {member.role for member in members} <= {Role.TRACE, Role.OTHER_TRACE}:
        return []
    traces = [member for member in members if member.role == Role.TRACE]
    are_rivals = len(files_of(traces, Role.TRACE)) > 1 and len(layout.by_launch(traces)) == 1
    return [Member(Role.TRACE, member.file) for member in members] if len(members) == 1 or are_rivals else []


def _exports_side_by_side(root: str, members: list[Member]) -> list[Member]:
    """Those of several runs or ranks, if the folder has more than one of its fullest kind of file."""
    role = next((role for role in _FULLEST_FIRST if files_of(members, role)), None)
    if role is None or (role != Role.TASKS and layout.MADE_BY_PROFILER.fullmatch(os.path.basename(root))):
        return []
    are_several = sum("_slice_" not in file.name for file in files_of(members, role)) > 1
    return [member for member in members if member.role == role] if are_several else []


def _modified(file: DataFile) -> float:
    try:
        return os.stat(file.disk).st_mtime
    except OSError:
        return 0
