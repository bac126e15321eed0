"""Taking windows several at a time, since a call to NumPy or OpenCV has a cost of its own."""

from collections.abc import Iterator

import numpy as np

BATCH = 16
"""Fewer windows pay more for calls, and more fall out of the processor's cache."""

# glibc would hand each batch's arrays back to the kernel, and mapping them again doubles the time.
# Once it has freed a block, it keeps twice that much for reuse: see M_MMAP_THRESHOLD in mallopt(3).
np.empty(BATCH * 2**19, np.uint8)


def batches(count: int) -> Iterator[slice]:
    return (slice(start, start + BATCH) for start in range(0, count, BATCH))
