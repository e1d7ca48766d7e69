"""SQLite files, opened so that nothing is ever written into or beside them."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.language import tr
from npu_tui.readers.streams import foreign_kind, open_bytes, read_head

_MAGIC = b"SQLite format 3\0"


@contextmanager
def open_database(file: DataFile) -> Iterator[sqlite3.Connection]:
    """Failures to read it become `InputError`."""
    head = read_head(file, 1000)
    if not head.startswith(_MAGIC):
        raise InputError(file.path, foreign_kind(head) or tr("not an SQLite database"))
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


def has_unmerged_log(file: DataFile) -> bool:
    """A writer keeps its latest changes beside the database, where `open_database` does not look."""
    log = Path(f"{file.disk}-wal")
    return log.is_file() and log.stat().st_size > 0
