"""A terminal explorer for Huawei Ascend NPU profiler output. The Python API is `npu_tui.api`."""

from npu_tui.model.host import cap_threads

__version__ = "0.1.1"

cap_threads()
