"""What this process needs from its host: threads, garbage collection, and the folders that ship with it."""

import gc
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

OBJECTS_BETWEEN_COLLECTIONS = 1_000_000
"""Imports and kernels are many objects and no garbage, which Python would search hundreds of times."""
_MOST_CORES = 8
# On a 192-core host polars and OpenBLAS would each start hundreds of threads that nothing here can use.
_THREAD_CAPS = {"POLARS_MAX_THREADS": str(min(_MOST_CORES, os.cpu_count() or 1)), "OPENBLAS_NUM_THREADS": "1"}
# polars sets its allocator's options when it is imported.
_replaced: dict[str, str | None] = {"_RJEM_MALLOC_CONF": os.environ.get("_RJEM_MALLOC_CONF")}
"""What the user had in the variables that this process set for itself."""


def set_own_variable(name: str, value: str) -> None:
    """For this process and its libraries. A profiler or a build does not get it."""
    _replaced.setdefault(name, os.environ.get(name))
    os.environ[name] = value


def cap_threads() -> None:
    """Cap the libraries' thread pools, unless the user has. A command calls it before it imports them."""
    for name in _THREAD_CAPS.keys() - os.environ.keys():
        set_own_variable(name, _THREAD_CAPS[name])


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """For a call of the API. The setting is the whole process's, so it stays where other threads run."""
    if threading.active_count() > 1:
        yield
        return
    before = gc.get_threshold()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*before)


def capped_environment() -> dict[str, str]:
    """For a process of our own."""
    return {**_THREAD_CAPS, **os.environ}


def usable_cores() -> int:
    """How many processes one piece of work may take."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST_CORES)


def user_environment() -> dict[str, str]:
    """The environment as the user set it, for a profiler or a build."""
    return {name: value for name, value in {**os.environ, **_replaced}.items() if value is not None}


def sample_paths() -> list[str]:
    """The synthetic captures, in the order that the demo shows them."""
    names = (
        "add-single-buffer",
        "add-double-buffer",
        "matmul-load-bound",
        "matmul-near-limit",
        "uneven-cores",
        "simulator-add",
        "model-two-ranks",
        "model-decode",
    )
    return [str(shipped_folder("sample_data") / "captures" / name) for name in names]


def shipped_folder(name: str) -> Path:
    """`themes` or `sample_data`: beside the package in a checkout, inside it in a wheel."""
    package = Path(__file__).resolve().parent.parent
    return package / name if (package / name).is_dir() else package.parent / name
