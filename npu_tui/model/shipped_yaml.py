"""The YAML files that ship with the program: rules, levers and themes."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec


def load_shipped(path: Path) -> Any:
    """Importing PyYAML and parsing these takes a tenth of a small report.

    So, as Python does with its own sources, the result is kept in `__pycache__` where that can be written.
    """
    source, parsed = path.read_bytes(), path.parent / "__pycache__" / f"{path.name}.msgpack"
    with suppress(OSError, msgspec.MsgspecError):
        earlier_source, document = msgspec.msgpack.decode(parsed.read_bytes(), type=tuple[bytes, Any])
        if earlier_source == source:
            return document
    document = msgspec.yaml.decode(source)
    if not sys.dont_write_bytecode:
        with suppress(OSError):
            parsed.parent.mkdir(exist_ok=True)
            draft = parsed.with_suffix(f".{os.getpid()}")
            draft.write_bytes(msgspec.msgpack.encode((source, document)))
            draft.replace(parsed)
    return document
