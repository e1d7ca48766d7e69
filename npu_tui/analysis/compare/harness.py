"""Which kernels of a test program stay out of a comparison."""

from collections.abc import Sequence

from npu_tui.analysis.compare.calls import counts_agree
from npu_tui.analysis.compare.measured import MeasuredKernel
from npu_tui.model.application import LaunchRole

_CHORES = (LaunchRole.FLUSH, LaunchRole.SET_UP, LaunchRole.CHECK)


def set_aside(
    kernels: Sequence[MeasuredKernel], others: Sequence[MeasuredKernel]
) -> dict[MeasuredKernel, LaunchRole]:
    """Of one run, given the other. A cast in each call of only one of them is work that the edit moved."""
    in_their_loop = {each.name for each in others if each.may_be_work}
    their_chores = {each.identity: each for each in others if each.role in _CHORES and not each.may_be_work}
    roles = {}
    for kernel in kernels:
        if kernel.role is None:
            # A call of several operators is no benchmark, but it may run in the same harness as one.
            chore = their_chores.get(kernel.identity)
            if chore and chore.role and counts_agree(chore.launches, kernel.launches):
                roles[kernel] = chore.role
        elif kernel.is_set_aside and (kernel.name in in_their_loop or not kernel.may_be_work):
            roles[kernel] = kernel.role
    return roles if len(roles) < len(kernels) else {}
