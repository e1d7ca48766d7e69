"""Lets Rich break a line between Chinese characters. By itself it breaks only at spaces."""

import re

_WIDE = "\u3000-\u9fff\uff00-\uffef"
_OPENING, _CLOSING = "（“《", "，。、；：！？）”》"
_WORD = rf"\s*(?:[{_OPENING}]*(?:[^\s{_WIDE}]+|[{_WIDE}])[{_CLOSING}]*)\s*"
"""No line ends with an opening mark, or starts with a closing one."""


def allow_chinese_breaks() -> None:
    """It holds for the whole process. Rich has no public way to do this."""
    from rich import _wrap

    _wrap.re_word = re.compile(_WORD)
