import json

import pytest

from npu_tui.analysis.run import split_capture
from npu_tui.readers.dialects.application import TaskRole, task_role
from tests.readers.opening import capture_at, codes, write
from tests.readers.profiles import task_row, task_table
from tests.readers.traces import event, process, thread


def timeline(tmp_path, *tasks, more=()):
    """Each task is its stream, name, start and duration. A kernel's name is in lower case."""
    events = [
        event(
            1, stream, name, 1000 + start, duration, args={"Task Type": "AI_CORE" if name.islower() else name}
        )
        for stream, name, start, duration in tasks
    ]
    return capture_at(
        write(tmp_path / "trace_view.json", json.dumps([process(1, "Ascend Hardware"), *events, *more]))
    )


def shares(capture):
    split = split_capture(capture)
    return pytest.approx((split.span_us, split.compute_us, split.communication_us))


@pytest.mark.parametrize(
    ("name", "task_type", "role"),
    [
        ("Notify Wait", "Notify Wait", TaskRole.WAIT),
        ("NOTIFY_WAIT", "Other", TaskRole.WAIT),
        ("EVENT_WAIT", "EVENT_WAIT_SQE", TaskRole.WAIT),
        ("Write Value", "Write Value", TaskRole.CONTROL),
        ("PROFILER_TRACE_EX", "", TaskRole.CONTROL),
        ("step 3", "MsTx", TaskRole.CONTROL),
        ("Other", "Other", TaskRole.CONTROL),
        ("SOME_NEW_TASK", "SOME_NEW_TASK", TaskRole.CONTROL),
        ("MemcopyAsync", "other", TaskRole.COPY),
        ("MEMCPY_ASYNC", "SDMA_SQE", TaskRole.COPY),
        ("RDMA_DB_SEND", "Other", TaskRole.LINK),
        ("allgatherAicpuKernel", "AI_CPU", TaskRole.HELPER),
        ("AivKernel", "COMMUNICATION", TaskRole.HELPER),
        ("MemSet", "AI_VECTOR_CORE", TaskRole.KERNEL),
        ("MEMCPY_KERNEL", "KERNEL_AIVEC", TaskRole.KERNEL),
        ("model_forward", "", TaskRole.KERNEL),
        ("Mul66", "Other", TaskRole.KERNEL),
        ("Resize", "DVPP", TaskRole.KERNEL),
    ],
)
def test_a_tasks_name_and_type_tell_what_it_is_for(name, task_type, role):
    assert task_role(name, task_type) == role


@pytest.mark.parametrize("is_recorded", [True, False])
def test_a_collectives_helper_is_never_compute(tmp_path, is_recorded):
    rows = [task_row("mm", 0, 100), task_row("allreduceAicpuKernel", 100, 150, "AI_CPU")]
    rows += [task_row("hcom_allReduce__101_0_1", 100, 150, "COMMUNICATION")] if is_recorded else []
    capture = capture_at(write(tmp_path / "t.csv", task_table(rows)))
    assert shares(capture) == (250, 100, 150)
    assert [(kernel.kind, kernel.total_us) for kernel in capture.kernels] == [
        ("communication", 150),
        ("vector", 100),
    ]


def test_a_wait_inside_a_collective_is_no_kernel(tmp_path):
    collective = [
        process(2, "HCCL"),
        thread(2, 1, "Group 0 Communication"),
        event(2, 1, "hcom_x__1_0_1", 1100, 300),
    ]
    capture = timeline(tmp_path, (2, "mm", 0, 100), (7, "Notify Wait", 101, 299), more=collective)
    assert ([kernel.name for kernel in capture.kernels], shares(capture)) == (["mm"], (400, 100, 300))


def test_the_transfers_on_a_collectives_stream_are_communication(tmp_path):
    transfers = (5, "REDUCE_ASYNC_V2", 400, 300), (5, "MEMCPY_ASYNC", 700, 290)
    capture = timeline(tmp_path, (2, "conv", 0, 400), *transfers, (2, "sgd", 990, 10))
    assert ([kernel.name for kernel in capture.kernels], shares(capture)) == (
        ["conv", "sgd"],
        (1000, 410, 590),
    )


def test_any_other_copy_is_idle_time_with_a_warning(tmp_path):
    capture = timeline(tmp_path, (2, "conv", 0, 400), (2, "MEMCPY_ASYNC", 400, 590), (2, "sgd", 990, 10))
    assert (shares(capture), codes(capture)) == ((1000, 410, 0), ["no_task_table", "copies_while_idle"])


@pytest.mark.parametrize("is_recorded", [True, False])
def test_a_graph_whose_kernels_were_not_recorded_is_not_idle_time(tmp_path, is_recorded):
    tasks = []
    for at in range(0, 2000, 500):
        tasks += [
            (2, "attention", at, 50),
            (2, "MODEL_EXECUTE", at + 50, 1),
            (2, "NOTIFY_WAIT", at + 51, 449),
        ]
        tasks += [(9, "mlp", at + 60, 400)] if is_recorded else []
    capture = timeline(tmp_path, *tasks)
    messages = [each.message for each in capture.warnings if each.code == "graph_not_recorded"]
    assert capture.devices[0].unrecorded.total == (0 if is_recorded else 1350 * 10**6)
    assert [message[:21] for message in messages] == ([] if is_recorded else ["1,350 of the 1,550 us"])


@pytest.mark.parametrize(
    ("first_us", "span_us", "warned"),
    [(56_635_983_041, 61, True), (1_784_177_144_514_943, 61, True), (31, 92, False)],
)
def test_a_start_of_zero_is_lost_unless_the_clock_begins_there(tmp_path, first_us, span_us, warned):
    rows = [
        task_row("k", 0, 30) | {"Task Start Time(us)": f"{at}.000"} for at in (0, first_us, first_us + 31)
    ]
    capture = capture_at(write(tmp_path / "t.csv", task_table(rows)))
    assert (split_capture(capture).span_us, "tasks_dropped" in codes(capture)) == (span_us, warned)


def test_the_devices_of_one_timeline_stay_apart(tmp_path):
    other = [process(34, "Ascend Hardware"), event(34, 2, "mm", 1005, 10, args={"Task Type": "AI_CORE"})]
    capture = timeline(tmp_path, (2, "mm", 0, 10), more=other)
    assert [(device.device, device.compute.total) for device in capture.devices] == [(1, 10**7), (2, 10**7)]
    assert [core.name for core in capture.streams.cores] == ["Ascend Hardware 1", "Ascend Hardware 2"]
