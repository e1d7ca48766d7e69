"""When the explorer collects garbage. A pause for that must not fall between a key and its frame."""

import gc

_YOUNG_OBJECTS = 3000
"""So many are worth a collection between two keys. Python waits for four times as many."""
_YOUNG_COLLECTIONS = 5
_NEVER = 2**30


def before_a_load() -> None:
    """The only full collection. It frees the captures that were open before the last.

    It passes over what the imports made.
    """
    if gc.get_freeze_count():
        gc.collect()
    else:
        gc.freeze()
    gc.set_threshold(4 * _YOUNG_OBJECTS, _YOUNG_COLLECTIONS, _NEVER)


def between_keys() -> None:
    young, collections, _ = gc.get_count()
    if young >= _YOUNG_OBJECTS:
        gc.collect(1 if collections >= _YOUNG_COLLECTIONS else 0)
