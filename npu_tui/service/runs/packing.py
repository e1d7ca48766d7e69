"""Writes a saved run as one zip file for a colleague. `packed.py` opens it."""

import os
import re
import zipfile
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.model.disk import replacing
from npu_tui.model.errors import InputError, UsageError
from npu_tui.model.files import DataFile
from npu_tui.model.language import tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.secrets import Secrets, masked_recipe
from npu_tui.readers.archives.entries import DAMAGE, list_entries
from npu_tui.readers.archives.names import SUFFIX
from npu_tui.readers.discovery.search import is_candidate
from npu_tui.service.export.write import free_target
from npu_tui.service.runs.names import PACKED_RECORD
from npu_tui.service.runs.packed import without_commands
from npu_tui.service.runs.saved_code import StoredSource, run_checkout, run_source
from npu_tui.workspace import contents, store
from npu_tui.workspace.disk import document_bytes
from npu_tui.workspace.record import SavedRun

_CHUNK_BYTES = 4 << 20
_TEXT_ENDINGS = (".json", ".jsonl", ".log", ".txt")
_FIGURE = re.compile(r"[\d.a-fx+-]{1,16}")


class PackedFile(Struct, frozen=True):
    name: str
    size: int


class Pack(Struct, frozen=True):
    run: SavedRun
    """As the colleague will see it."""
    files: tuple[PackedFile, ...]


def pack_run(
    run: SavedRun, out: str, *, notes: Sequence[str] = (), force: bool = False, monitor: Monitor = UNWATCHED
) -> Pack:
    """`out` is written whole or not at all."""
    if not out.lower().endswith(".zip"):
        raise UsageError(tr("a packed run is a zip file: end its name with .zip"))
    target, root = free_target(out, force), store.data_root(run)
    if target.is_relative_to(root.resolve()):
        raise UsageError(tr("{path}: lies in the run's own data, which is never changed", path=out))
    if changed := contents.changed_files(root, run.files, monitor):
        raise InputError(changed[0], tr("changed or went missing since the run was saved"))
    secrets = Secrets([run.recipe], os.environ)
    packed = _for_a_colleague(run, [secrets.mask(note) for note in notes])
    try:
        with replacing(target) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(PACKED_RECORD, document_bytes(packed))
            for name, content in _code_and_log(run, secrets):
                archive.writestr(name, content)
            for index, file in enumerate(run.files):
                monitor.step(tr("Packing"), index / len(run.files))
                name = _zip_name(str(PurePosixPath(packed.copy or "", file.path)))
                _add_data(archive, name, root / file.path, secrets, monitor)
            files = tuple(PackedFile(entry.filename, entry.file_size) for entry in archive.infolist())
    except OSError as error:
        raise InputError(out, tr("cannot be written: {reason}", reason=error.strerror or error)) from None
    return Pack(packed, files)


def _zip_name(name: str) -> str:
    """A zip file can only hold names that are UTF-8."""
    return os.fsencode(name).decode(errors="replace")


def _for_a_colleague(run: SavedRun, notes: list[str]) -> SavedRun:
    """Without what only means something in this workspace. Its files are hashed again when it is opened."""
    checkout = run_checkout(run)
    edit = run.edit
    if edit:
        edit = replace(edit, only_named=checkout.only_named if checkout else edit.changed)
    root_name = _zip_name(store.data_root(run).name) or "root"
    return replace(
        run,
        recipe=run.recipe and without_commands(masked_recipe(run.recipe)),
        edit=edit,
        notes=(*run.notes, *notes),
        packed_on=date.today().isoformat(),
        copy=f"data/{root_name}",
        captures=tuple(map(_zip_name, run.captures)),
        source=root_name,
        files=(),
        aliases=(),
        project=None,
        unpacked_in=None,
    )


def _code_and_log(run: SavedRun, secrets: Secrets) -> Iterator[tuple[str, bytes]]:
    if checkout := run_checkout(run):
        yield store.EDIT, _masked_text(checkout.patch, secrets)
    if (source := run_source(run)).files:
        texts = {path: secrets.mask(text) for path, text in source.files.items()}
        yield store.SOURCE, document_bytes(StoredSource(texts, source.roots))
    log = store.folder_of(run) / store.LOG
    if log.is_file():
        yield store.LOG, _masked_text(log.read_bytes(), secrets)


def _masked_text(content: bytes, secrets: Secrets) -> bytes:
    return secrets.mask(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def _add_data(archive: zipfile.ZipFile, name: str, path: Path, secrets: Secrets, monitor: Monitor) -> None:
    if SUFFIX.search(name):
        with TemporaryDirectory(prefix="npu-tui-pack-") as folder:
            _repack(path, Path(folder, "inner"), secrets, monitor)
            archive.write(Path(folder, "inner"), name, zipfile.ZIP_STORED)
        return
    with path.open("rb") as source:
        _add(archive, name, source, secrets, monitor)


def _repack(path: Path, target: Path, secrets: Secrets, monitor: Monitor) -> None:
    """An imported archive was saved whole, with whatever else it held. Only profiler output is passed on."""
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        try:
            for entry in list_entries(DataFile.on_disk(path), monitor):
                is_data = is_candidate(entry.name.rpartition("/")[2].removesuffix("-wal"))
                if is_data and entry.open and (source := entry.open()):
                    _add(archive, _zip_name(entry.name), source, secrets, monitor)
        except DAMAGE as error:
            raise InputError(path, tr("damaged: {reason}", reason=error)) from None


def _add(archive: zipfile.ZipFile, name: str, source: IO[bytes], secrets: Secrets, monitor: Monitor) -> None:
    """A profiler notes the application's arguments and environment in its files, and in its database.

    A small text is masked as a log is. Elsewhere a known value is overwritten, so that no offset moves. One
    that could be a measured figure is left alone.
    """
    values = [os.fsencode(value) for value in secrets.values if not _FIGURE.fullmatch(value)]
    overlap = max(map(len, values), default=0)
    pending = source.read(_CHUNK_BYTES)
    if len(pending) < _CHUNK_BYTES and name.lower().endswith(_TEXT_ENDINGS):
        pending = _masked_text(pending, Secrets())
    with archive.open(name, "w", force_zip64=True) as packed:
        while pending:
            monitor.check()
            for value in values:
                pending = pending.replace(value, b"*" * len(value))
            following = source.read(_CHUNK_BYTES)
            done = max(0, len(pending) - overlap) if following else len(pending)
            packed.write(pending[:done])
            pending = pending[done:] + following
