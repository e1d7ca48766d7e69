"""A language's `.po` file, which people edit, and the `.mo` file that the program reads."""

import io
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

from npu_tui.model.language import CATALOGUES, DOMAIN, LANGUAGES

TRANSLATED = [code for code in LANGUAGES if code != "en"]


def po_path(code: str) -> Path:
    return CATALOGUES / code / "LC_MESSAGES" / f"{DOMAIN}.po"


def read_catalogue(code: str) -> Catalog:
    with po_path(code).open("rb") as stream:
        return read_po(stream, locale=code)


def compiled(catalogue: Catalog) -> bytes:
    stream = io.BytesIO()
    write_mo(stream, catalogue)
    return stream.getvalue()


def write_catalogue(code: str, catalogue: Catalog) -> None:
    with po_path(code).open("wb") as stream:
        write_po(stream, catalogue, width=0, sort_by_file=True, ignore_obsolete=True, include_lineno=False)
    po_path(code).with_suffix(".mo").write_bytes(compiled(read_catalogue(code)))
