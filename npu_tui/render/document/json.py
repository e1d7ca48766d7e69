"""Writes any of our JSON documents."""

import msgspec


def to_json(document: object, *, compact: bool = False) -> bytes:
    """UTF-8 with a last line end. numpy's numbers become plain ones, and NaN becomes null."""
    encoder = msgspec.json.Encoder(enc_hook=lambda number: number.item())
    try:
        encoded = encoder.encode(document)
    except UnicodeEncodeError:
        encoded = encoder.encode(_escaped(msgspec.to_builtins(document, enc_hook=encoder.enc_hook)))
    return (encoded if compact else msgspec.json.format(encoded, indent=2)) + b"\n"


def _escaped(value: object) -> object:
    """A file's name may hold bytes that are no UTF-8."""
    if isinstance(value, dict):
        return {_escaped(key): _escaped(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_escaped, value))
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value
