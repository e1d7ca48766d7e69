"""Finds a kernel's source and reads it. Nothing is run.

Start at `reading.read_kernel`. It finds the entry (`finding`), lowers C++ or Python to one syntax
(`cpp`, `python`), walks through the host and the kernel (`interpreter`), and matches the steps (`outline`)
against `patterns`.
"""
