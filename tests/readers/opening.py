"""Opening a fixture as a user does."""

from npu_tui.service.runs.captures import open_captures


def capture_at(path, **options):
    (capture,) = open_captures(path, **options)
    return capture


def kernel_at(path, **options):
    (kernel,) = capture_at(path, **options).kernels
    return kernel


def codes(*holders):
    return [warning.code for holder in holders for warning in holder.warnings]


def busy(trace):
    """By core and lane, in the trace's unit; only lanes with work."""
    return {
        core.name: {lane.name: trace.in_unit(lane.busy.total) for lane in core.lanes if lane.busy.total}
        for core in trace.cores
    }


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
