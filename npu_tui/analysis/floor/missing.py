"""Why a kernel has no floor, and how to get one."""

from typing import Literal

from msgspec import Struct

from npu_tui.model.language import marked, tr

Cause = Literal[
    "not_on_cores",
    "no_tensors",
    "no_shapes_recorded",
    "no_context",
    "unknown_size",
    "sparse",
    "uncounted",
    "shapes_disagree",
    "no_chip",
    "no_peaks",
    "beaten",
    "estimate_beaten",
]

_MESSAGES: dict[Cause, str] = {
    "not_on_cores": marked("It does not run on the AI cores."),
    "no_tensors": marked("The capture has no shapes for it. Give them with --tensors and --op."),
    "no_shapes_recorded": marked(
        "The profile has no shapes for it. Give them with --tensors, or collect with --task-time=l1 "
        "(in torch_npu, Level1)."
    ),
    "no_context": marked(
        "It reads only a part of its cache, and the lengths are not recorded. "
        "Give the mean context length with --context."
    ),
    "unknown_size": marked("The size of the tensor {tensor} is not known. Give it with --tensors."),
    "sparse": marked(
        "Its shapes do not tell how much {operator} reads and writes. "
        "Give the parts that it touches with --tensors, and --op custom."
    ),
    "uncounted": marked("Its shapes do not tell how much work {operator} gives the cube."),
    "shapes_disagree": marked("Its shapes are not those of a matmul. Correct them with --tensors."),
    "no_chip": marked("The chip is not known. Give it with --soc."),
    "no_peaks": marked("The memory speed of {chip} is not known."),
    "beaten": marked(
        "The floor of {floor} is dropped, because the kernel took only {measured}. It may touch only a part "
        "of its tensors, or the chip may be faster than {chip} is listed. Check --tensors and --soc."
    ),
    "estimate_beaten": marked(
        "The estimate of {floor} is dropped, because the kernel took only {measured}. {reason}"
    ),
}


class NoFloor(Struct, frozen=True):
    cause: Cause
    values: dict[str, str] = {}

    @property
    def needs_tensors(self) -> bool:
        return self.cause in ("no_tensors", "no_shapes_recorded")

    @property
    def message(self) -> str:
        return tr(_MESSAGES[self.cause], **self.values)
