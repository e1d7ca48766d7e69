"""A terminal explorer for Huawei Ascend NPU profiler output. The Python API is `npu_tui.api`."""

__version__ = "0.3.0"
