"""A user's rule pack as YAML, within limits."""

from pathlib import Path
from typing import Any

import yaml

from npu_tui.model import limits
from npu_tui.model.errors import InputError
from npu_tui.model.language import tr
from npu_tui.model.text import printable

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_DEPTH = 32
_TEXT_LENGTH = 4_000
_NODES = 200_000
"""Counted with every alias expanded."""


def read_yaml(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            data = file.read(limits.RULE_PACK_BYTES + 1)
        if len(data) > limits.RULE_PACK_BYTES:
            raise ValueError(
                tr(
                    "is larger than the limit of {limit:,} bytes for a rule pack",
                    limit=limits.RULE_PACK_BYTES,
                )
            )
        _check_size(data)
        return yaml.load(data, _LOADER)
    except OSError as error:
        raise InputError(path, error.strerror or tr("cannot be read")) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        reason = tr("is not valid YAML: line {line}: {problem}", line=line, problem=error.problem)
        raise InputError(path, printable(reason)) from None
    except yaml.YAMLError:
        raise InputError(path, tr("is not YAML text in UTF-8")) from None
    except (ValueError, ArithmeticError, LookupError, AttributeError) as error:
        # PyYAML lets these through for a date, or a tagged value, that is malformed.
        raise InputError(path, printable(str(error)[:200])) from None


def _check_size(data: bytes) -> None:
    """Refuses, before anything is built, what would be huge or deep once its aliases were expanded."""
    sizes: dict[str | None, tuple[int, int]] = {}
    open_nodes: list[tuple[str | None, int, int]] = []
    nodes = deepest = 0
    for event in yaml.parse(data, _LOADER):
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in sizes:
                raise ValueError(tr("the alias *{name} names no finished anchor", name=event.anchor))
            size, height = sizes[event.anchor]
            nodes, deepest = nodes + size, max(deepest, len(open_nodes) + height)
        elif isinstance(event, yaml.ScalarEvent):
            if len(event.value) > _TEXT_LENGTH:
                raise ValueError(tr("has a value of more than {limit:,} characters", limit=_TEXT_LENGTH))
            sizes[event.anchor] = 1 + len(event.value) // 100, 0
            nodes += sizes[event.anchor][0]
        elif isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, nodes, deepest))
            nodes, deepest = nodes + 1, len(open_nodes)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, nodes_before, deepest_before = open_nodes.pop()
            sizes[anchor] = nodes - nodes_before, deepest - len(open_nodes)
            deepest = max(deepest, deepest_before)
        if deepest > _DEPTH:
            raise ValueError(tr("is nested more than {limit} deep", limit=_DEPTH))
        if nodes > _NODES:
            raise ValueError(
                tr("has more than {limit:,} values, counting what its aliases expand to", limit=_NODES)
            )
