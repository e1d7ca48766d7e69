"""A collection outlives the terminal: it runs in a process of its own, which any npu-tui can follow or stop.

Its folder is all that it shares with its watchers, so a link that stalls or drops cannot hold it up.
"""

import os
import pickle
import signal
import socket
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import ExitStack, suppress
from datetime import datetime, timezone
from pathlib import Path
from threading import Event, Thread
from typing import Any, TypeVar

import msgspec

from npu_tui.collect.full_disk import DiskFull, full_folder, is_disk_full
from npu_tui.model.errors import Cancelled, CollectionError, InputError, NpuTuiError
from npu_tui.model.host import cap_threads, user_environment
from npu_tui.model.language import language, tr, use_language
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.recipe import Recipe
from npu_tui.model.text import printable
from npu_tui.workspace import collection_folders
from npu_tui.workspace.collection_folders import (
    CollectionEnd,
    CollectionFolder,
    CollectionProgress,
    CollectionRecord,
)
from npu_tui.workspace.disk import failures_reported

A = TypeVar("A")
T = TypeVar("T")

_POLL_S = 0.1
_LOG_BYTES = 8 << 20
"""A longer log starts again. Each collection has its own log, with its start and its end."""
_BACKLOG_BYTES = 256 << 10
_FINISHED_KEPT_S = 60
_RESERVE_BYTES = 64 << 10
_EXIT_CRASH = 70
# The first process ends at once, so that the second is no child of its starter. The path is the starter's,
# and not the working folder, whose files could shadow a module.
_WORKER = f"""import sys
sys.path[:] = sys.argv[1:]
import os
if os.fork():
    os._exit(0)
from {__name__} import serve
serve()
"""


class Background:
    """What a collection's work is given. The last stage that it reports is shown once it has finished."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        """It is removed some time after the collection has finished."""
        self.cancel = Event()
        self.stage = ""
        self.monitor = Monitor(self.progress, self.cancel)

    def log(self, line: str) -> None:
        with (
            suppress(OSError),
            (self.folder / collection_folders.SHOWN_LOG).open("a", encoding="utf-8") as file,
        ):
            if file.tell() > _LOG_BYTES:
                file.truncate(0)
            file.write(printable(line) + "\n")

    def progress(self, stage: str, fraction: float | None = None) -> None:
        self.stage = stage
        with suppress(InputError):
            collection_folders.write_part(self.folder, CollectionProgress(stage, fraction))


class BackgroundFailed(NpuTuiError):
    """The error that ended a collection, with its exit status."""

    def __init__(self, message: str, exit_code: int) -> None:
        super().__init__(message)
        self.exit_code = exit_code


def start_in_background(
    work: Callable[[A, Background], object],
    argument: A,
    *,
    kind: str,
    title: str,
    label: str | None = None,
    recipe: Recipe | None = None,
) -> CollectionFolder:
    """Returns at once. `work` is a module's function, `argument` can be pickled, and its result encoded.

    With `recipe` and `label`, data that is left behind is imported as the run that it would have been.
    """
    _remove_finished()
    folder = collection_folders.make_folder()
    now, host = datetime.now(timezone.utc), socket.gethostname()
    order = pickle.dumps((folder, language(), pickle.dumps((work, argument))))
    with ExitStack() as stack, failures_reported():
        lock = collection_folders.claim(folder, stack)
        assert lock is not None
        collection_folders.write_part(
            folder,
            CollectionRecord(
                kind=kind, title=title, started=now, host=host, user=os.getuid(), label=label, recipe=recipe
            ),
        )
        log = stack.enter_context((folder / collection_folders.SHOWN_LOG).open("ab"))
        subprocess.run(
            [sys.executable, "-c", _WORKER, *map(os.path.abspath, sys.path)],
            input=order,
            stdout=log,
            stderr=log,
            env=user_environment(),
            pass_fds=[lock],
            start_new_session=True,
            check=False,
        )
    return collection_folders.read_folder(folder)


def _remove_finished() -> None:
    """They hold nothing that their runs lack. A watcher may still be reading the latest."""
    for collection in collection_folders.read_folders():
        with suppress(OSError):
            is_old = time.time() - os.path.getmtime(collection.folder) > _FINISHED_KEPT_S
            if collection.state == "finished" and is_old and collection.data() is None:
                collection_folders.remove_folder(collection.folder)


def follow_collection(
    collection: CollectionFolder,
    *,
    log: Callable[[str], None] | None = None,
    monitor: Monitor = UNWATCHED,
) -> CollectionFolder:
    """Passes on its log and progress, and returns it at its end. Cancelling only stops following."""
    log, leave, offset, shown = log or (lambda line: None), monitor.cancel or Event(), 0, None
    while True:
        collection = collection_folders.read_folder(collection.folder)
        lines, offset = _new_lines(collection.log, offset)
        if lines:
            for line in collection.mask("\n".join(lines)).split("\n"):
                log(line)
        if collection.state != "running":
            return collection
        if collection.progress != shown:
            shown = collection.progress
            monitor.step(shown.stage, shown.fraction)
        if leave.wait(_POLL_S):
            raise Cancelled


def _new_lines(path: Path, offset: int) -> tuple[list[str], int]:
    try:
        with path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            start = file.seek(max(offset if offset <= size else 0, size - _BACKLOG_BYTES))
            whole, line_end, _ = file.read(size - start).rpartition(b"\n")
    except OSError:
        return [], offset
    lines = whole.decode(errors="replace").split("\n") if line_end else []
    return [printable(line) for line in lines], start + len(whole) + len(line_end)


def stop_collection(collection: CollectionFolder, *, give_up: bool = False) -> None:
    """Sets its cancel token, so that it saves what it has. `give_up` ends it without that."""
    with suppress(FileNotFoundError):
        (collection.folder / collection_folders.STOP).write_bytes(b".." if give_up else b".")


def mark_seen(collection: CollectionFolder) -> None:
    """Its end is no longer news."""
    with suppress(OSError):
        (collection.folder / collection_folders.SEEN).touch()


def result_of(collection: CollectionFolder, shape: type[T]) -> T:
    """What its work returned. Raises Cancelled or BackgroundFailed if that is how it ended."""
    if collection.end is None:
        if folder := full_folder([collection.folder]):
            raise DiskFull(folder)
        raise CollectionError(
            tr(
                "collection {id} was killed before its end; `npu-tui runs` lists what it left",
                id=collection.id,
            )
        )
    if collection.state == "cancelled":
        raise Cancelled
    if collection.state == "failed":
        raise BackgroundFailed(collection.message, collection.end.exit_code)
    return msgspec.convert(collection.end.result, shape, dec_hook=lambda kind, value: kind(value))


def serve() -> None:
    """The collection's own process."""
    cap_threads()
    folder, chosen_language, task = pickle.loads(sys.stdin.buffer.read())
    use_language(chosen_language)
    context = Background(folder)

    def on_signal(number: int, frame: Any) -> None:
        if number == signal.SIGUSR1:
            raise Cancelled
        context.cancel.set()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1):
        signal.signal(number, on_signal)
    # A handler, and not SIG_IGN, which the profiler would inherit.
    signal.signal(signal.SIGHUP, lambda *_: None)
    Thread(target=_watch_for_stop, args=(context,), daemon=True).start()
    # On a disk that fills, this makes the room to say so.
    reserve = folder / "reserve"
    with suppress(OSError):
        reserve.write_bytes(os.urandom(_RESERVE_BYTES))
    end = _carry_out(task, context)
    reserve.unlink(missing_ok=True)
    collection_folders.write_part(folder, end)


def _watch_for_stop(context: Background) -> None:
    """A file, because the watcher may be on another host. Without its folder, no one could stop it."""
    requests = 0
    while requests < 2:
        time.sleep(_POLL_S)
        with suppress(OSError):
            requests = os.path.getsize(context.folder / collection_folders.STOP)
        if requests or not os.path.isdir(context.folder) or collection_folders.is_abandoned(context.folder):
            context.cancel.set()
    os.kill(os.getpid(), signal.SIGUSR1)


def _carry_out(task: bytes, context: Background) -> CollectionEnd:
    try:
        work, argument = pickle.loads(task)
        result = msgspec.to_builtins(work(argument, context), enc_hook=os.fspath)
    except NpuTuiError as error:
        return CollectionEnd(error.exit_code, str(error))
    except BaseException as error:  # A panic in polars is no Exception.
        if is_disk_full(error):
            return CollectionEnd(DiskFull.exit_code, str(DiskFull(full_folder([context.folder]))))
        traceback.print_exc()
        fault, log = (
            f"{type(error).__name__}: {str(error)[:200]}",
            context.folder / collection_folders.SHOWN_LOG,
        )
        return CollectionEnd(
            _EXIT_CRASH, tr("npu-tui crashed ({fault}); details are in {log}", fault=fault, log=log)
        )
    return CollectionEnd(0, context.stage, result)
