"""Following a collection from a command line."""

import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import click

from npu_tui.collect.sweep.source_file import recover_all
from npu_tui.model.language import tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.text import printable
from npu_tui.service.collect.background import follow_collection, mark_seen, stop_collection
from npu_tui.workspace.collection_folders import CollectionFolder, tie
from npu_tui.workspace.sweeps import journals_folder


def echo_log(line: str) -> None:
    with suppress(OSError):  # The terminal may be gone.
        click.echo(line, err=True)


def attend(
    collection: CollectionFolder,
    *,
    log: Callable[[str], None] | None = echo_log,
    monitor: Monitor = UNWATCHED,
) -> CollectionFolder:
    """Follows a collection that this command started, and returns it once it has ended.

    Ctrl-C and SIGTERM stop it, and a second Ctrl-C gives up its data. A hang-up ends only this command.
    """
    received: list[int] = []

    def on_signal(number: int, frame: object) -> None:
        received.append(number)
        stop_collection(collection, give_up=received.count(signal.SIGINT) > 1)

    previous = {number: signal.signal(number, on_signal) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        ended = follow_collection(collection, log=log, monitor=monitor)
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    mark_seen(ended)
    return ended


@contextmanager
def stopped_by_a_kill(collection: CollectionFolder) -> Iterator[None]:
    """The collection stops if this command is killed. It still outlives a hang-up."""
    with ExitStack() as stack:

        def on_hang_up(number: int, frame: object) -> None:
            stack.close()
            signal.raise_signal(number)

        previous = signal.signal(signal.SIGHUP, on_hang_up)
        stack.callback(signal.signal, signal.SIGHUP, previous)
        tie(collection.folder, stack)
        yield


def give_files_back() -> None:
    """After a power cut, a sweep's marked file still holds the values of its last trial."""
    for path in recover_all(journals_folder()):
        echo_log(printable(tr("{path} is restored. A sweep was killed while it edited it.", path=path)))
