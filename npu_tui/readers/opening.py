"""Reads the captures that discovery finds at a path."""

import os
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath

from msgspec.structs import replace

from npu_tui.model.capture import Capture
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.found import Found
from npu_tui.model.language import in_sequence, tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.sharing import in_order
from npu_tui.model.text import printable
from npu_tui.model.warnings import CaptureWarning
from npu_tui.readers.archives.names import RANK_OF_TABLE
from npu_tui.readers.context import ReadContext
from npu_tui.readers.counter_groups import join_counter_groups
from npu_tui.readers.discovery.captures import ARCHIVE, Discovery, discover
from npu_tui.readers.discovery.formats import format_named
from npu_tui.readers.discovery.no_capture import not_exported, why_no_capture
from npu_tui.readers.discovery.roles import Member, Role, files_of
from npu_tui.readers.discovery.search import is_candidate
from npu_tui.readers.discovery.sniffing import role_by_content, role_by_name
from npu_tui.readers.discovery.unfinished import LOG_SUFFIX, unfinished_words
from npu_tui.readers.sample_marker import describe_sample
from npu_tui.readers.warning_log import WarningLog

_TABLE_ENDINGS = (".csv", ".tsv", ".csv.gz", ".db")
_CLUSTER_FOLDER = "/cluster_analysis_output/"

Shown = Callable[[str], str]
"""From a path on disk to what the user calls it. They differ for what was unpacked from an archive."""


def read_path(path: str, context: ReadContext) -> tuple[Capture, ...]:
    table, name = os.path.split(os.path.abspath(path))
    if RANK_OF_TABLE.fullmatch(name) and not os.path.lexists(path) and table.lower().endswith(_TABLE_ENDINGS):
        return _read_rank(table, name, context)
    return _read_all(path, discover(path, context.monitor), context, str)


def _read_rank(table: str, name: str, context: ReadContext) -> tuple[Capture, ...]:
    """One rank of a cluster table."""
    chosen = tuple(capture for capture in read_path(table, context) if capture.name == name)
    if not chosen:
        raise InputError(table, tr("has no {rank}", rank=name))
    return chosen


def _read_all(path: str, discovery: Discovery, context: ReadContext, shown: Shown) -> tuple[Capture, ...]:
    """One capture that cannot be read becomes a warning on the others."""
    read = partial(_read_or_error, context.with_monitor(UNWATCHED), shown)
    log, captures = WarningLog(), list[Capture]()
    for result in in_order(read, discovery.found, tr("Opening"), context.monitor):
        if isinstance(result, InputError):
            log.skip(result)
        else:
            captures += result
    for raw in discovery.unexported:
        log.skip(not_exported(raw, shown(raw)), "not_exported")
    if not captures:
        reason = log.errors[0].reason if log.errors else why_no_capture(path, shown)
        where = log.errors[0].path if log.errors else shown(path)
        raise InputError(where, in_sequence([reason, *(each.message for each in discovery.warnings)]))
    captures = join_counter_groups(_without_repeated_ranks(captures))

    captures[0].warnings += discovery.warnings + log.warnings
    return tuple(captures)


def _read_or_error(
    context: ReadContext, shown: Shown, found: Found, monitor: Monitor
) -> tuple[Capture, ...] | InputError:
    own = context.with_monitor(monitor)
    try:
        return _read_archive(found, own) if found.format == ARCHIVE else _read_found(found, own, shown)
    except InputError as error:
        return error


def _is_worth_unpacking(name: str) -> bool:
    return is_candidate(name.removesuffix(LOG_SUFFIX))


def _read_archive(found: Found, context: ReadContext) -> tuple[Capture, ...]:
    from npu_tui.readers.archives.unpacking import unpack

    unpacked = unpack(found.files[0], _is_worth_unpacking, context.monitor)
    inside = unpacked.folder + found.path.removeprefix(unpacked.archive)
    if not os.path.exists(inside):
        raise InputError(found.path, tr("the archive has no profiler's file or folder of this name"))
    # People pack whole paths, whose folders may be hidden, or more than a search goes through.
    while (
        os.path.isdir(inside)
        and len(names := os.listdir(inside)) == 1
        and os.path.isdir(f"{inside}/{names[0]}")
    ):
        inside += f"/{names[0]}"
    discovery = discover(inside, context.monitor)
    discovery = discovery._replace(warnings=unpacked.warnings + discovery.warnings)
    return _read_all(inside, discovery, replace(context, archive=unpacked.stamp), unpacked.shown)


def _read_found(found: Found, context: ReadContext, shown: Shown) -> tuple[Capture, ...]:
    log = WarningLog()
    members, unfinished = [], []
    for path in found.files:
        if path.endswith(LOG_SUFFIX):
            unfinished.append(CaptureWarning("database_unfinished", printable(unfinished_words(path))))
        elif member := log.attempt(_member, path, shown(path)):
            members.append(member)
    log.extend(unfinished)
    data = [member for member in members if member.role != Role.SYNTHETIC]
    if not data:
        raise log.errors[0]
    try:
        read = format_named(found.format).read(shown(found.path), data, context)
    except InputError as error:
        if unfinished:
            raise InputError(error.path, unfinished[0].message) from None
        raise
    captures = read if isinstance(read, tuple) else (read,)
    for capture in captures:
        for marker in files_of(members, Role.SYNTHETIC):
            capture.synthetic = True
            log.attempt(describe_sample, capture, marker)
        capture.warnings += log.warnings
    return captures


def _without_repeated_ranks(captures: list[Capture]) -> list[Capture]:
    """msprof-analyze writes its table beside the ranks' folders. Where all are there, they say more."""
    own: dict[str, set[int]] = defaultdict(set)
    summed: dict[str, dict[Capture, int]] = defaultdict(dict)
    for capture in captures:
        if capture.application and (rank := capture.application.rank):
            folder, is_summed, _ = capture.path.rpartition(_CLUSTER_FOLDER)
            if is_summed:
                summed[folder][capture] = rank.id
            else:
                for parent in PurePosixPath(capture.path).parents:
                    own[str(parent)].add(rank.id)
    repeated = set[Capture]()
    for folder, ranks in summed.items():
        if set(ranks.values()) <= own[folder]:
            repeated.update(ranks)
    return [capture for capture in captures if capture not in repeated]


def _member(disk: str, path: str) -> Member:
    try:
        file = DataFile(path, disk, 0, os.stat(disk).st_size)
    except OSError as error:
        raise InputError(path, error.strerror or tr("cannot be examined")) from None
    return Member(role_by_name(disk) or role_by_content(file, named=True) or Role.TRACE, file)
