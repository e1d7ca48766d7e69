"""A user's file that a sweep edits in place, and gives back as it was, whatever ends the sweep.

A journal folder holds the file's `path`, its `original` bytes, and the bytes last `written`. A guard process
restores the file if the sweep is killed. If the guard is killed too, a later command does.
"""

import hashlib
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from npu_tui.collect.locks import try_lock
from npu_tui.model.disk import write_whole
from npu_tui.model.errors import CollectionError, InputError
from npu_tui.model.language import tr

LARGEST_BYTES = 16 * 2**20
_GUARD_NEEDS_S = 3.0
_GUARD = "import sys; sys.path.insert(0, sys.argv[1]); from {module} import guard; guard(sys.argv[2])"


class EditedMeanwhile(CollectionError):
    def __init__(self, path: Path, original: Path) -> None:
        super().__init__(
            tr(
                "{path} was edited during a sweep, so it is left as it is now. Check its marked lines, "
                "which may hold the sweep's values. The file from before the sweep is {original}",
                path=path,
                original=original,
            )
        )


def read_source(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise InputError(path, tr("no such file"))
        if path.stat().st_size > LARGEST_BYTES:
            raise InputError(path, tr("a marked source file may have at most 16 MiB"))
        if not os.access(path, os.W_OK):
            raise InputError(path, tr("the sweep must edit this file, and may not write it"))
        return path.read_bytes()
    except OSError as error:
        raise InputError(path, error.strerror or str(error)) from error


@contextmanager
def edited_in_place(
    path: Path, journals: Path, held: Sequence[int] = ()
) -> Iterator[Callable[[bytes], None]]:
    """Gives a function that writes the file. It raises EditedMeanwhile if someone else has written it.

    The locks in `held` last until the file is restored, even after a kill.
    """
    path = path.resolve()
    journal = _journal_of(path, journals)
    with ExitStack() as stack:
        lock = _locked(path, journal, stack)
        _restore(journal)
        original = read_source(path)
        write_whole(journal / "path", os.fsencode(path))
        write_whole(journal / "written", original)
        write_whole(journal / "original", original)
        code, package = _GUARD.format(module=__name__), Path(__file__).parents[3]
        stack.enter_context(
            subprocess.Popen(
                (sys.executable, "-I", "-c", code, package, journal),
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=(lock, *held),
                start_new_session=True,
            )
        )
        stack.callback(_restore, journal)
        yield lambda content: _write(journal, content)


def recover(path: Path, journals: Path) -> None:
    """Restores a file that a dead sweep left edited."""
    path = path.resolve()
    if ((journal := _journal_of(path, journals)) / "original").exists():
        with ExitStack() as stack:
            _locked(path, journal, stack)
            _restore(journal)


def recover_all(journals: Path) -> Iterator[Path]:
    """Restores and names the files that dead sweeps left edited, but for those that were edited since."""
    for journal in (original.parent for original in journals.glob("*/original")):
        with suppress(OSError, InputError), ExitStack() as stack:
            if try_lock(journal / "lock", stack) is not None and not _edited_meanwhile(journal):
                _restore(journal)
                yield _path_in(journal)


def guard(journal: str) -> None:
    """Its input ends when the sweep does, however that happens."""
    sys.stdin.buffer.read()
    # The journal is then kept, so that the next sweep can tell the user.
    with suppress(CollectionError, InputError):
        if (Path(journal) / "original").exists() and not _edited_meanwhile(Path(journal)):
            _restore(Path(journal))


def _journal_of(path: Path, journals: Path) -> Path:
    return journals / hashlib.sha256(os.fsencode(path)).hexdigest()[:16]


def _locked(path: Path, journal: Path, stack: ExitStack) -> int:
    journal.mkdir(parents=True, exist_ok=True)
    deadline = time.monotonic() + _GUARD_NEEDS_S
    while (lock := try_lock(journal / "lock", stack)) is None:
        if time.monotonic() > deadline:
            raise CollectionError(tr("another sweep is editing {path}", path=path))
        time.sleep(0.1)
    return lock


def _path_in(journal: Path) -> Path:
    return Path(os.fsdecode((journal / "path").read_bytes()))


def _edited_meanwhile(journal: Path) -> bool:
    """Without `written`, the sweep ended in the middle of its own write."""
    path = _path_in(journal)
    if not path.is_file():
        return True
    ours = [journal / "written", journal / "original"]
    return ours[0].exists() and all(path.read_bytes() != each.read_bytes() for each in ours)


def _write(journal: Path, content: bytes) -> None:
    path = _path_in(journal)
    if _edited_meanwhile(journal):
        kept = journal / f"{time.strftime('%Y%m%d-%H%M%S')}-{path.name}"
        raise EditedMeanwhile(path, (journal / "original").rename(kept))
    if path.read_bytes() == content:  # An untouched file keeps its time, and make does not build it again.
        write_whole(journal / "written", content)
        return
    (journal / "written").unlink(missing_ok=True)
    try:
        # Not by a rename, which would change the file's owner and cut its other links.
        with path.open("r+b") as stream:
            stream.write(content)
            stream.truncate()
            stream.flush()
            os.fsync(stream.fileno())
    except OSError as error:
        raise InputError(path, error.strerror or str(error)) from error
    with suppress(OSError):  # On a full disk, the user's file must still be given back.
        write_whole(journal / "written", content)


def _restore(journal: Path) -> None:
    if (original := journal / "original").exists():
        _write(journal, original.read_bytes())
        original.unlink()
