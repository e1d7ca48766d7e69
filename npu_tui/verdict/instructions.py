"""Facts from a simulator's instructions: the sizes of copies, and flags that pass through the scalar unit."""

from npu_tui.analysis.operands.summary import InstructionStats
from npu_tui.model.units import in_unit
from npu_tui.verdict.facts import Facts

_SOURCE = "instructions"


def add_instruction_facts(facts: Facts, instructions: InstructionStats) -> None:
    if instructions.sites:
        _add_copies(facts, instructions)
    _add_round_trips(facts, instructions)


def _add_copies(facts: Facts, instructions: InstructionStats) -> None:
    side, busy_pct = facts.side, facts.pipes
    busier = "MTE3" if busy_pct.get("MTE3", 0) > busy_pct.get("MTE2", 0) else "MTE2"
    facts.put(
        _SOURCE,
        mte2_copy_bytes=instructions.mean_bytes("MTE2", side),
        mte3_copy_bytes=instructions.mean_bytes("MTE3", side),
        copy_bytes=instructions.mean_bytes(busier, side),
        bulk_copy_bytes=instructions.bulk_bytes(busier, side),
        reloaded_pct=instructions.reloaded_pct(side),
    )


def _add_round_trips(facts: Facts, instructions: InstructionStats) -> None:
    """The price is that on the core which waits longest."""
    own = [each for each in instructions.round_trips if each.side in (facts.side, None) and each.core_time]
    if not own:
        facts.void.update(("round_trips", "round_trip_pct"))
        return
    worst = max(own, key=lambda each: each.wait)
    facts.words["trip_opcode"], facts.words["trip_core"] = worst.opcode, worst.core
    facts.words["trip_wait"] = in_unit(worst.wait, worst.unit)
    facts.put(
        _SOURCE,
        round_trips=sum(each.calls for each in own if each.opcode == worst.opcode),
        round_trip_pct=100 * worst.wait / max(each.core_time for each in own),
    )
