"""A kernel's time, split into parts that add up. docs/advice.md gives the method."""

from collections.abc import Mapping, Sequence

from npu_tui.analysis.floor.least_time import LAUNCH_US, Floor
from npu_tui.model.pipes import Side
from npu_tui.verdict.cores import SideTime
from npu_tui.verdict.facts import Facts
from npu_tui.verdict.result import Budget, BudgetPart, Part

MOST_LAUNCH_US = 21
"""The highest launch cost that the vendor reports: A2, all cores."""
_BLOCK_START_US = 1.0
"""An empty kernel takes this much longer for each further block on a core."""
_CORE_START_US = 2.0
"""A core's set-up and its first load. More cores do not shorten them."""
_SMALLEST_SHARE = 1e-9

_Shares = dict[Part, float]


def time_budget(
    sides: Sequence[Facts], times: Mapping[Side | None, SideTime], floor: Floor | None
) -> Budget | None:
    """None where the capture has neither a time nor a pipe."""
    lead, longest = leading_side(sides), times.get(sides[0].side)
    total, unit = _total(lead, longest)
    if total is None and not lead.pipes:
        return None
    total_us = total if unit == "us" else None
    outside = _outside_the_cores(lead, longest, total_us)
    on_cores = 1 - sum(outside.values())
    core_us = total_us * on_cores if total_us else None
    working, others = workers(lead), [facts for facts in sides if facts is not lead]
    work, idle = _inside_a_core(lead, working, others, core_us)
    cores = _between_cores(lead, others, core_us)
    shares = _scaled(_stacked(work, idle, cores), on_cores) | outside
    alone = _scaled(work | idle | cores, on_cores) | outside
    above = shares
    if floor and total_us:
        above = _above_floor(shares, min(floor.us / total_us, 1), is_launch=floor.bound == "launch")
    parts = []
    for part, share in above.items():
        if share > _SMALLEST_SHARE:
            by_itself = share * alone[part] / shares[part] if part != "floor" else share
            parts.append(BudgetPart(part, share, min(by_itself, 1 - above.get("floor", 0))))
    return Budget(tuple(parts), total, unit, max(working, key=working.__getitem__, default=None))


def workers(facts: Facts) -> dict[str, float]:
    """The known pipes beside SCALAR, each as a share of the longest side's time."""
    length = _fraction(facts.values.get("side_pct", 100))
    return {pipe: length * _fraction(pct) for pipe, pct in facts.pipes.items() if pipe != "SCALAR"}


def leading_side(sides: Sequence[Facts]) -> Facts:
    """The one with the busiest pipe. SCALAR counts only beyond all other work, since it also polls."""
    if len(sides) == 1:
        return sides[0]
    all_work = sum(sum(workers(facts).values()) for facts in sides)
    return max(sides, key=lambda facts: max(_busiest(facts), _scalar(facts) - all_work))


def _fraction(pct: float) -> float:
    if 0 <= pct <= 100:
        return pct / 100
    return 0 if pct < 0 else 1


def _busiest(facts: Facts) -> float:
    return max(workers(facts).values(), default=0)


def _scalar(facts: Facts) -> float:
    return _fraction(facts.values.get("scalar_pct", 0)) * _fraction(facts.values.get("side_pct", 100))


def _total(facts: Facts, longest: SideTime | None) -> tuple[float | None, str]:
    if task_us := facts.values.get("task_duration_us"):
        return task_us, "us"
    if longest and longest.unit != "%" and longest.core > 0:
        return longest.core, longest.unit
    return None, "us"


def _outside_the_cores(facts: Facts, longest: SideTime | None, total_us: float | None) -> _Shares:
    known = facts.values
    if not total_us or "task_duration_us" not in known or known.get("simulated"):
        return {}
    in_waves = longest is not None and longest.unit == "us" and not longest.exact
    if "overhead_us" in known:
        outside_us = known["overhead_us"]
    elif longest and in_waves:
        outside_us = max(total_us - longest.core, 0)
    else:
        return {"launch": min(LAUNCH_US / total_us, 1)}
    outside_us = min(outside_us, total_us)
    shared_us = min(known.get("beside_us", 0), outside_us)
    launch_us = outside_us - shared_us
    late_us = 0.0
    if in_waves:
        late_us = max(launch_us - LAUNCH_US, 0)
    elif known.get("core_time_is_mean"):
        # No launch takes this long, so the task waits for cores that are slower than the mean.
        late_us = max(launch_us - MOST_LAUNCH_US, 0)
    return {
        "slow-cores": late_us / total_us,
        "shared-cores": shared_us / total_us,
        "launch": (launch_us - late_us) / total_us,
    }


def _stacked(work: _Shares, idle: _Shares, cores: _Shares) -> _Shares:
    """From the bottom up. Idle cores and idle pipes multiply, so the larger of them is taken off first."""
    spread = 1 - sum(cores.values())
    if 1 - spread >= max(idle.values()):
        return _scaled(work | idle, spread) | cores
    return _scaled(work, spread) | _scaled(cores, sum(work.values())) | idle


def _scaled(shares: _Shares, factor: float) -> _Shares:
    return {part: share * factor for part, share in shares.items()}


def _inside_a_core(
    lead: Facts, working: Mapping[str, float], others: Sequence[Facts], core_us: float | None
) -> tuple[_Shares, _Shares]:
    """The time that is or may be work, and the time in which the busiest pipe is known to be idle."""
    busiest, own_work = max(working.values(), default=0), sum(working.values())
    other_work = sum(sum(workers(facts).values()) for facts in others)
    # SCALAR is also busy while it waits, so it gets only the time that no other pipe can have filled.
    scalar = min(_scalar(lead), max(1 - own_work - other_work, 0))
    left = max(1 - busiest - scalar, 0)
    sides_wait = min(other_work, left)
    pipes_wait = min(own_work - busiest, left - sides_wait)
    unexplained = left - sides_wait - pipes_wait
    if others and lead.pipes:
        sides_wait, unexplained = sides_wait + unexplained, 0
    elif "busiest_pct" in lead.values:
        # While no pipe runs, the core waits for whoever works: the scalar unit too waits for its own loads.
        for_scalar = unexplained * scalar / (scalar + own_work) if scalar else 0
        scalar, pipes_wait, unexplained = scalar + for_scalar, pipes_wait + unexplained - for_scalar, 0
    starts = min(_block_starts(lead, core_us), 1 - busiest)
    rest = 1 - starts / (1 - busiest) if starts else 1
    idle = _scaled({"pipes-wait": pipes_wait, "sides-wait": sides_wait, "scalar": scalar}, rest)
    return {"busiest-pipe": busiest, "unexplained": unexplained * rest}, idle | {"block-starts": starts}


def _block_starts(facts: Facts, core_us: float | None) -> float:
    further_blocks = max(facts.values.get("waves", 1) - 1, 0)
    return further_blocks * _BLOCK_START_US / core_us if core_us else 0


def _between_cores(lead: Facts, others: Sequence[Facts], core_us: float | None) -> _Shares:
    even, used = _evenness(lead), _used_share(lead)
    left = even * used
    for facts in others:
        if _busiest(lead):
            # The other side's work must still be done, on the cores that it has.
            other = _evenness(facts) * _used_share(facts) * _busiest(facts) / _busiest(lead)
            left = min(max(left, other), 1)
    even = max(even, left)
    divisible = max(1 - _CORE_START_US / core_us, 0) if core_us else 1
    return _scaled({"unused-cores": even - left, "uneven-cores": 1 - even}, divisible)


def _evenness(facts: Facts) -> float:
    """The mean core's time against the slowest one's."""
    if tail_ratio := facts.values.get("tail_ratio"):
        return min(1 / tail_ratio, 1)
    return _fraction(facts.values.get("wave_fill_pct", 100))


def _used_share(facts: Facts) -> float:
    known = facts.values
    cores, working = known.get("physical_cores"), known.get("working_cores")
    # A simulator lists only the cores that it was asked for.
    if not cores or not working or (known.get("simulated") and known.get("cores_inferred")):
        return 1
    # A block that gets no work is among the uneven cores already.
    idle_blocks = known.get("idle_blocks", 0) if "tail_ratio" in known else 0
    return min((working + idle_blocks) / cores, 1)


def _above_floor(shares: _Shares, floor: float, *, is_launch: bool) -> _Shares:
    """Takes the floor out of the lowest parts: no edit can remove what lies below it."""
    order = list(shares)
    if is_launch:
        order.sort(key=lambda part: part != "launch")
    above, owed = dict(shares), floor
    for part in order:
        taken = min(above[part], owed)
        above[part] -= taken
        owed -= taken
    return {"floor": floor, **above}
