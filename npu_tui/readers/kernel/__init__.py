"""Kernel-level profiles: msprof op, its simulator, npu-compute and npusim, as folders or containers."""
