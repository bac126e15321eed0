"""Keeping the numerical libraries to one thread each."""

import os


def use_one_thread() -> None:
    """Call this before they load. It also holds for every process that this one starts.

    The work is too small to gain from their thread pools, and one thread makes training repeatable.
    """
    for library in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ[library] = "1"
