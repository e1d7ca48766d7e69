"""Conditions of measurement that captures do not record, and that people attach to a run."""

from collections.abc import Iterable, Mapping

from npu_tui.model.chips import parse_soc
from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr

NAMES = (
    "shape", "dtype", "format", "warmup", "repeat", "precision", "tiling_key",
    "soc", "mode", "device", "cann_version",
)  # fmt: skip
_SPELLINGS = {"warm_up": "warmup", "repeats": "repeat", "chip": "soc", "device_id": "device"}
_CHOICES = {"precision": ("pass", "fail"), "mode": ("board", "simulator")}
_COUNTS = ("warmup", "repeat", "device")


def normalised(conditions: Mapping[str, str]) -> dict[str, str]:
    """A key is `NAME`, for the whole run, or `CASE/NAME`, for the capture in that sub-folder."""
    result = {}
    for key, value in conditions.items():
        case, slash, name = key.strip().rpartition("/")
        name = name.lower().replace("-", "_")
        name = _SPELLINGS.get(name, name)
        result[case + slash + name] = value.strip().lower() if name in _CHOICES else value.strip()
    return result


def checked(conditions: Mapping[str, str]) -> dict[str, str]:
    """`normalised`, for what a person typed: a misspelt `precision=fail` must not go unnoticed."""
    result = normalised(conditions)
    for key, value in result.items():
        name = key.rpartition("/")[2]
        if not value:
            continue
        if name not in NAMES:
            raise UsageError(
                tr("unknown condition {name}: give one of {names}", name=repr(name), names=", ".join(NAMES))
            )
        if value not in _CHOICES.get(name, (value,)):
            one, other = _CHOICES[name]
            raise UsageError(
                tr(
                    "{name} is {one} or {other}, not {value}",
                    name=name,
                    one=one,
                    other=other,
                    value=repr(value),
                )
            )
        if name in _COUNTS and not (value.isascii() and value.isdigit()):
            raise UsageError(tr("{name} is a whole number, not {value}", name=name, value=repr(value)))
        if name == "soc":
            parse_soc(value)
    return result


def for_case(conditions: Mapping[str, str], case: str) -> dict[str, str]:
    """By name: the run's conditions, overridden by those of the case."""
    # The shortest owner first, so that the nearest folder has the last word.
    split = sorted((*key.rpartition("/"), value) for key, value in conditions.items() if value)
    return {name: value for owner, slash, name, value in split if f"{case}/".startswith(owner + slash)}


def parsed(settings: Iterable[str]) -> dict[str, str]:
    """`checked`, from `NAME=VALUE` arguments."""
    split = [setting.partition("=") for setting in settings]
    for name, equals, _ in split:
        if not equals:
            raise UsageError(tr("a condition is written NAME=VALUE, not {text}", text=repr(name)))
    return checked({name: value for name, _, value in split})
