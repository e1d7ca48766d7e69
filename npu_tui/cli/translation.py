"""Chooses a command's language, and puts click's help and errors into it."""

import gettext
import inspect
from collections.abc import Iterable
from typing import Any

import click

from npu_tui.model import language
from npu_tui.model.host import set_own_variable
from npu_tui.model.language import tr
from npu_tui.render.drawing.line_breaks import allow_chinese_breaks

_HELP_COLUMN = 30


def choose_language() -> None:
    """`NPU_TUI_LANG`, else what was chosen in the explorer, else the locale's."""
    from npu_tui.ui.settings import load_settings

    language.use_language(language.asked_language() or load_settings().language or language.locale_language())
    if language.language() != "en":
        set_own_variable("LANGUAGE", language.language())
        gettext.bindtextdomain(language.DOMAIN, language.CATALOGUES)
        gettext.textdomain(language.DOMAIN)
        click.Context.formatter_class = _CellFormatter
        allow_chinese_breaks()


def translated(command: click.Command) -> click.Command:
    if language.language() == "en":
        return command
    command.help = tr(inspect.cleandoc(command.help or ""))
    command.short_help = command.help.partition("\n\n")[0].partition("。")[0]
    for option in command.params:
        if isinstance(option, click.Option):
            option.help = tr(option.help or "")
            if "--format" in option.opts and option.callback is None:
                option.callback = _english_for_programs
    for subcommand in getattr(command, "commands", {}).values():
        translated(subcommand)
    return command


def _english_for_programs(context: click.Context, option: click.Parameter, output: Any) -> Any:
    if output in ("json", "csv"):
        language.use_language(language.asked_language() or "en")
    return output


class _CellFormatter(click.HelpFormatter):
    """click counts characters when it wraps, and a Chinese one takes two cells."""

    def _wrapped(self, text: str, indent: int) -> list[str]:
        from rich.console import Console
        from rich.text import Text

        return [line.plain.rstrip() for line in Text(text).wrap(Console(), max(10, self.width - indent))]

    def write_text(self, text: str) -> None:
        margin = " " * self.current_indent
        paragraphs = []
        for paragraph in text.split("\n\n"):
            kept = paragraph.removeprefix("\b\n")
            lines = kept.splitlines()
            if kept == paragraph:
                lines = self._wrapped("".join(lines), self.current_indent)
            paragraphs.append("".join(f"{margin}{line}\n" for line in lines))
        self.write("\n".join(paragraphs))

    def write_dl(self, rows: Iterable[tuple[str, str]], col_max: int = 0, col_spacing: int = 2) -> None:
        rows = [(" " * self.current_indent + term, text) for term, text in rows]
        column = min(max(len(term) for term, _ in rows), _HELP_COLUMN) + col_spacing
        for term, text in rows:
            if len(term) + col_spacing > column:
                self.write(f"{term}\n")
                term = ""
            for line in self._wrapped(text, column):
                self.write(f"{term:<{column}}{line}".rstrip() + "\n")
                term = ""
