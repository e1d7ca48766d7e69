"""Adds new messages to each catalogue, drops those that are gone, and compiles it."""

from translations.catalogues import TRANSLATED, po_path, read_catalogue, write_catalogue
from translations.messages import template

for code in TRANSLATED:
    catalogue = read_catalogue(code)
    catalogue.update(template(), no_fuzzy_matching=True, update_creation_date=False)
    write_catalogue(code, catalogue)
    missing = [each for each in catalogue if not (each.string[0] if each.pluralizable else each.string)]  # type: ignore[index]
    print(f"{po_path(code)}: {len(missing)} of {len(catalogue)} messages await a translation")
