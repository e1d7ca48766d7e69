"""Writes any of our JSON documents."""

import msgspec


def to_json(document: object, *, compact: bool = False) -> bytes:
    """UTF-8 with a last line end. numpy's numbers become plain ones, and NaN becomes null."""
    encoded = msgspec.json.encode(document, enc_hook=lambda number: number.item())
    return (encoded if compact else msgspec.json.format(encoded, indent=2)) + b"\n"
