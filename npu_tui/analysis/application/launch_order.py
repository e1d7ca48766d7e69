"""Where a kernel's first launch stands among the others, for a profiler that has to skip to it."""

import numpy as np

from npu_tui.model.application import UNKNOWN, TaskClass
from npu_tui.model.capture import Capture, Kernel


def launched_before(capture: Capture, kernel: Kernel) -> list[Kernel] | None:
    """The kernel of each AI core launch before this kernel's first, on its device and in its step.

    A profile often starts at a late step, and a new run at the first. Steps repeat, so the count starts with
    the step. None where the capture does not list its launches.
    """
    launches = capture.application and capture.application.launches
    labels = [each.label for each in capture.kernels]
    if not launches or kernel.label not in labels:
        return None
    own = np.flatnonzero(launches.kernel == labels.index(kernel.label))
    if not len(own):
        return None
    first = own[0]
    beside = (launches.device == launches.device[first]) & (launches.step == launches.step[first])
    beside &= (launches.task_class == TaskClass.AI_CORE) & (launches.kernel != UNKNOWN)
    return [capture.kernels[index] for index in launches.kernel[:first][beside[:first]].tolist()]
