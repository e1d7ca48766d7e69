"""The dialects of Chrome trace, one small module each. The events choose; file names and headers do not."""

from npu_tui.model.language import marked
from npu_tui.model.warnings import CaptureWarning
from npu_tui.readers.dialects import (
    application,
    cannsim,
    dump2trace,
    msopprof,
    npu_compute,
    npusim,
    pipe_state,
    simulator,
    swimlane,
    viewer,
)
from npu_tui.readers.dialects.dialect import Dialect, Survey, plain_lane

PLAIN = Dialect(
    name="chrome",
    producer="Chrome trace",
    unit="us",
    recognises=lambda survey: True,
    place=lambda track, hint: plain_lane(track),
    pairs_in_file_order=False,
    real_gap=10e6,
    caveats=(
        CaptureWarning(
            "no_pipes", marked("This is no known pipe trace: its lanes are shown, in us, and not judged.")
        ),
    ),
)

DIALECTS = (
    application.DIALECT,
    swimlane.PYPTO,
    swimlane.BLOCKS,
    npu_compute.DIALECT,
    pipe_state.DIALECT,
    npusim.DIALECT,
    cannsim.DIALECT,
    viewer.DEMO,
    viewer.EMULATE,
    dump2trace.DIALECT,
    simulator.CLEANED,
    msopprof.DIALECT,
    simulator.DIALECT,
    PLAIN,
)
"""The first that recognises a trace reads it."""

BY_NAME = {dialect.name: dialect for dialect in DIALECTS}


def choose_dialect(survey: Survey) -> Dialect:
    return next(dialect for dialect in DIALECTS if dialect.recognises(survey))


def is_dependency_flow(category: str, name: str) -> bool:
    """Whether any dialect wants this flow. Decoding asks, before the dialect is known."""
    return any(dialect.is_dependency(category, name) for dialect in DIALECTS)
