"""Work that must not run on the interface's thread."""

import time
from collections.abc import Callable
from threading import Event, Thread
from typing import Any, TypeVar

from textual.message_pump import MessagePump

from npu_tui.model.errors import Cancelled, NpuTuiError
from npu_tui.model.progress import Monitor

T = TypeVar("T")
_ANSWER_WITHIN_S = 0.1


class Worker:
    def __init__(self, owner: MessagePump, label: str | None, give_way: Callable[["Worker"], None]) -> None:
        self.owner, self._give_way = owner, give_way
        self.label = label
        """Shown with its progress in the footer, if it takes a while. Without one it runs unseen."""
        self.cancel = Event()
        self.stage = label or ""
        self.fraction: float | None = None
        self.started = time.monotonic()
        self.superseded = False

    @property
    def monitor(self) -> Monitor:
        return Monitor(self._note, self.cancel)

    def _note(self, stage: str, fraction: float | None) -> None:
        self.stage, self.fraction = stage, fraction
        self._give_way(self)

    def send(self, receive: Callable[..., object], *values: Any) -> None:
        """From the worker: call `receive` on the interface's thread, unless the worker was replaced."""
        self.owner.call_later(lambda: None if self.superseded else receive(*values))


class Workers:
    """Daemon threads, so that leaving never waits for one. A new worker replaces its owner's of that name."""

    def __init__(self, failed: Callable[[NpuTuiError], None], changed: Callable[[], None]) -> None:
        self._failed, self._changed = failed, changed
        self._running: dict[tuple[MessagePump, str], Worker] = {}
        self._threads: list[Thread] = []
        self._pressed_at, self._answered = 0.0, Event()
        self._answered.set()

    def note_key(self) -> None:
        """Workers share the GIL with the interface, so they pause until it has answered a key.

        A key may have no answer, and be held down. Workers then get half of the time.
        """
        if self._answered.is_set() or time.monotonic() - self._pressed_at > 2 * _ANSWER_WITHIN_S:
            self._pressed_at = time.monotonic()
            self._answered.clear()

    def note_frame(self) -> None:
        self._answered.set()

    def _give_way(self, worker: Worker) -> None:
        """Not a labelled worker that the key started: its result is the answer."""
        if not (worker.label and worker.started >= self._pressed_at):
            self.wait_for_the_frame()

    def wait_for_the_frame(self) -> None:
        """From a worker."""
        self._answered.wait(max(0.0, self._pressed_at + _ANSWER_WITHIN_S - time.monotonic()))

    @property
    def running(self) -> list[Worker]:
        return [worker for worker in self._running.values() if worker.owner.is_running]

    def is_running(self, owner: MessagePump, name: str) -> bool:
        return (owner, name) in self._running

    def start(
        self,
        owner: MessagePump,
        name: str,
        work: Callable[[Worker], T],
        done: Callable[[T], object],
        *,
        label: str | None = None,
        failed: Callable[[NpuTuiError], object] | None = None,
    ) -> Worker:
        self.drop(owner, name)
        worker = self._running[owner, name] = Worker(owner, label, self._give_way)

        def finish(result: Any, error: BaseException | None) -> object:
            del self._running[owner, name]
            if label:
                self._changed()
            if error is None:
                return done(result)
            if not isinstance(error, NpuTuiError):
                raise error
            return (failed or self._failed)(error) if failed or not isinstance(error, Cancelled) else None

        def run() -> None:
            try:
                result = work(worker)
            except BaseException as error:  # polars' panics are no Exception
                worker.send(
                    finish, None, error if isinstance(error, Exception) else RuntimeError(repr(error))
                )
            else:
                worker.send(finish, result, None)

        self._threads = [
            *(thread for thread in self._threads if thread.is_alive()),
            Thread(target=run, daemon=True),
        ]
        self._threads[-1].start()
        if label:
            self._changed()
        return worker

    def drop(self, owner: MessagePump, name: str | None = None) -> None:
        """Cancel one worker of an owner, or all, and discard the results."""
        for key in [key for key in self._running if key[0] is owner and name in (None, key[1])]:
            worker = self._running.pop(key)
            worker.superseded = True
            worker.cancel.set()

    def stop(self, within_s: float) -> bool:
        """Cancel everything. False if a thread is still running after that long."""
        for worker in self._running.values():
            worker.cancel.set()
        deadline = time.monotonic() + within_s
        for thread in self._threads:
            thread.join(max(0.0, deadline - time.monotonic()))
        return not any(thread.is_alive() for thread in self._threads)
