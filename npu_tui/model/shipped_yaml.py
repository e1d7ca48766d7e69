"""The YAML files that ship with the program: rules, levers and themes."""

from contextlib import suppress
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any

import msgspec

from npu_tui.model.disk import write_whole


def load_shipped(path: Path) -> Any:
    """Importing PyYAML and parsing these takes a tenth of a small report.

    So the result is kept beside this module's bytecode, if that has a folder which can be written.
    """
    source = path.read_bytes()
    parsed = Path(cache_from_source(__file__)).with_name(f"{path.parent.name}.{path.name}.msgpack")
    with suppress(OSError, msgspec.MsgspecError):
        earlier_source, document = msgspec.msgpack.decode(parsed.read_bytes(), type=tuple[bytes, Any])
        if earlier_source == source:
            return document
    document = msgspec.yaml.decode(source)
    with suppress(OSError):
        write_whole(parsed, msgspec.msgpack.encode((source, document)))
    return document
