"""Small task tables of whole models, written by hand."""

from typing import NamedTuple

from npu_tui import api

HEADER = "Step Id,Stream ID,Name,Type,Accelerator Core,Start Time(us),Duration(us)\n"
EPOCH_US = 1_760_000_000_000_000


class Task(NamedTuple):
    name: str
    start: float
    duration: float
    core: str = "AI_CORE"
    stream: int = 2
    step: int = 1


def collective(name, start, duration, step=1):
    return Task(f"hcom_{name}", start, duration, "COMMUNICATION", step=step)


def write_rank(folder, tasks, rank=0):
    output = folder / f"rank{rank}_ascend_pt" / "ASCEND_PROFILER_OUTPUT"
    output.mkdir(parents=True)
    (output.parent / f"profiler_info_{rank}.json").write_text(f'{{"rank_id": {rank}}}')
    rows = [
        f"{task.step},{task.stream},{task.name},{task.name},{task.core},"
        f"{EPOCH_US + task.start:.3f},{task.duration}\n"
        for task in tasks
    ]
    (output / "kernel_details.csv").write_text(HEADER + "".join(rows))
    return output


def run_of(folder, tasks, **options):
    write_rank(folder, tasks)
    return api.report(folder, **options)["run"]


def finding(run, rule_id):
    return next((each for each in run["verdict"]["findings"] if each["rule_id"] == rule_id), None)
