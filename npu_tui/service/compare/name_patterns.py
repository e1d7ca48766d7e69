"""`--names`: the variant and the case, as a pattern reads them from a run's label or its folders."""

import re
from string import Formatter

from msgspec import Struct

from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr

_MOST_FIELDS = 6


class NameParts(Struct, frozen=True):
    variant: str
    """With its values, as `ours M=64`. Empty if the pattern has neither."""
    case: str
    values: dict[str, str]
    """The fields other than `variant`, `case` and `repeat`."""


class NamePattern:
    def __init__(self, names: str) -> None:
        self._expression = _compiled(names)
        self._depth = names.count("/") + 1
        if not 0 < self._expression.groups <= _MOST_FIELDS:
            message = tr(
                "--names needs a pattern such as {example}, not {pattern}",
                example="'{variant}_b{case}'",
                pattern=repr(names),
            )
            raise UsageError(message)

    @property
    def has_repeat(self) -> bool:
        return "repeat" in self._expression.groupindex

    def read(self, path: str) -> NameParts | None:
        """From the deepest folders that match. Those below them are the case, unless the pattern has one."""
        folders = path.split("/")
        for end in range(len(folders), self._depth - 1, -1):
            if match := self._expression.fullmatch("/".join(folders[end - self._depth : end])):
                values = match.groupdict()
                values.pop("repeat", None)
                case = values.pop("case", "/".join(folders[end:]))
                words = [values.pop("variant", "")]
                words += [f"{name}={value}" for name, value in values.items()]
                return NameParts(" ".join(filter(None, words)), case, values)
        return None


def _compiled(names: str) -> re.Pattern[str]:
    """With no fields, if it is no pattern."""
    expression = ""
    try:
        for text, field, _, _ in Formatter().parse(names):
            expression += re.escape(text)
            if field is not None:
                expression += f"(?P<{field}>[^/]+)"
        return re.compile(expression)
    except (ValueError, re.error):
        return re.compile("")
