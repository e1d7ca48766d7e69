"""How the files of an application's profile are known under any name: by their columns or their tables."""

from contextlib import suppress

from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile

NAME = ("op_name", "name", "kernel_name")
START = ("task_start_time(us)", "start_time(us)", "task_start(us)")
DURATION = ("task_duration(us)", "duration(us)", "task_time(us)")
MINDSPORE_NAME = ("full_kernel_name", "full_op_name")
MINDSPORE_MEAN_MS = ("task_duration", "execution_time")
STEP_SPLIT = ("computing", "communication(not_overlapped)", "free")
CLUSTER_RANK = ("index", "rank", "rank_id")


def is_task_table(names: set[str]) -> bool:
    """op_summary or kernel_details."""
    has_tasks = names & {*START, "task_type", "accelerator_core", "task_id"}
    is_timed = names & {"op_name", "name"} and names & {"task_duration(us)", "duration(us)"}
    return bool(is_timed and has_tasks and "block_id" not in names)


def is_task_times(names: set[str]) -> bool:
    return {"kernel_type", "stream_id", "task_id"} <= names


def is_operator_totals(names: set[str]) -> bool:
    """op_statistic, or MindSpore's aicore_intermediate_detail."""
    is_mindspore = bool(names & set(MINDSPORE_NAME) and names & set(MINDSPORE_MEAN_MS))
    return is_mindspore or {"op_type", "core_type", "count", "total_time(us)"} <= names


def is_step_totals(names: set[str]) -> bool:
    return {"step", *STEP_SPLIT} <= names


def is_cluster_steps(names: set[str]) -> bool:
    return is_step_totals(names) and bool(names & {"type", *CLUSTER_RANK})


def is_profile_database(file: DataFile, head: bytes) -> bool:
    if head.startswith(b"SQLite"):
        from npu_tui.readers.tables.database import open_database, table_names

        with suppress(InputError), open_database(file) as database:
            return {"TASK", "STRING_IDS"} <= table_names(database)
    return False
