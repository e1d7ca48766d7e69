"""SQLite files, opened so that nothing is ever written into or beside them."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.language import tr
from npu_tui.model.units import byte_size
from npu_tui.readers.streams import foreign_kind, open_bytes, read_head

_MAGIC = b"SQLite format 3\0"


def is_database(head: bytes) -> bool:
    return head.startswith(_MAGIC)


@contextmanager
def open_database(file: DataFile) -> Iterator[sqlite3.Connection]:
    """Failures to read it become `InputError`."""
    head = read_head(file, 1000)
    if not is_database(head):
        raise InputError(file.path, foreign_kind(head) or tr("not an SQLite database"))
    if reason := cut_short(file, head):
        raise InputError(file.path, reason)
    try:
        with ExitStack() as stack:
            # Even a read-only connection makes files beside a database, unless that is immutable.
            address = f"{Path(os.path.abspath(_whole_file(file, stack))).as_uri()}?mode=ro&immutable=1"
            database = stack.enter_context(closing(sqlite3.connect(address, uri=True)))
            database.text_factory = lambda text: text.decode(errors="backslashreplace")
            yield database
    except (sqlite3.Error, UnicodeDecodeError, OSError) as error:
        reason = tr("the database cannot be read ({reason})", reason=" ".join(str(error).split()))
        raise InputError(file.path, reason) from None


def cut_short(file: DataFile, head: bytes) -> str | None:
    """The reason, if the file is smaller than its header says (sqlite.org/fileformat2.html, 1.3)."""
    page_bytes = int.from_bytes(head[16:18], "big")
    if page_bytes == 1:
        page_bytes = 65536
    count_is_current = head[24:28] == head[92:96]
    whole_bytes = page_bytes * int.from_bytes(head[28:32], "big")
    if not count_is_current or file.size >= whole_bytes:
        return None
    return tr(
        "the database was cut short: it has {size} of {whole}. Copy it again, or export it again",
        size=byte_size(file.size),
        whole=byte_size(whole_bytes),
    )


def _whole_file(file: DataFile, stack: ExitStack) -> str:
    """SQLite cannot read a member of a container in place."""
    if not file.offset:
        return file.disk
    copy = stack.enter_context(tempfile.NamedTemporaryFile(prefix="npu-tui-"))  # noqa: SIM115
    with open_bytes(file) as stream:
        shutil.copyfileobj(stream, copy)
    copy.flush()
    return copy.name


def table_names(database: sqlite3.Connection) -> set[str]:
    """Of the stored tables. A view is left out: it is a query, which need never end."""
    return {
        name
        for (name,) in database.execute("SELECT name FROM sqlite_master WHERE rootpage AND type = 'table'")
    }


def has_tables(file: DataFile, names: set[str]) -> bool:
    """False for a database that cannot be read."""
    with suppress(InputError), open_database(file) as database:
        return names <= table_names(database)
    return False
