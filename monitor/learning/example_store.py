"""Holding a data set of any size in bounded memory."""

import mmap
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.contract import Frame, Kind
from monitor.learning.model import Example
from monitor.records import Window

MAX_BYTES: dict[Kind, int] = {"acoustic": 256 * 2**20, "thermal": 1024 * 2**20}
"""Windows overlap by half, so every sample of the first 110 minutes stays in one of them."""


class _PackedExample(Example[Window]):
    """Keeps its window in 16 bits, which round 96 dB below the window's own peak."""

    __slots__ = ("packed",)
    packed: tuple[Window, np.float32]

    @property
    def data(self) -> Window:
        counts, step = self.packed
        return replace(counts, samples=counts.samples * step)

    @data.setter
    def data(self, window: Window) -> None:
        step = np.abs(window.samples).max() / np.float32(2**15 - 1)
        counts = np.rint(window.samples / step).astype(np.int16)
        object.__setattr__(self, "packed", (_off_heap(window, counts), step))


@dataclass(slots=True)
class _Group:
    examples: list[Example[Any]] = field(default_factory=list)
    stride: int = 1
    offered: int = 0


class ExampleStore:
    """When full it packs its windows, and then keeps every n-th example of the largest groups.

    A group is one class in one condition. No example may be blank.
    """

    def __init__(self, max_bytes: int) -> None:
        self._groups: dict[tuple[str, str], _Group] = {}
        self._free = max_bytes
        self._packing = False

    @property
    def examples(self) -> list[Example[Any]]:
        return [example for group in self._groups.values() for example in group.examples]

    def add(self, example: Example[Any]) -> None:
        group = self._groups.setdefault((example.label, example.condition), _Group())
        if group.offered % group.stride == 0:
            group.examples.append(self._stored(example))
            self._free -= _size(group.examples[-1])
        group.offered += 1
        if self._free < 0 and not self._packing and isinstance(example.data, Window):
            self._pack()
        if self._free < 0:
            largest = max(self._groups.values(), key=lambda group: len(group.examples))
            self._free += sum(map(_size, largest.examples[1::2]))
            del largest.examples[1::2]
            largest.stride *= 2

    def _stored(self, example: Example[Any]) -> Example[Any]:
        if isinstance(data := example.data, Frame):
            return example
        if self._packing:
            return _packed(example)
        return replace(example, data=_off_heap(data, data.samples))

    def _pack(self) -> None:
        self._packing = True
        for group in self._groups.values():
            for index, example in enumerate(group.examples):
                group.examples[index] = _packed(example)
                self._free += _size(example) - _size(group.examples[index])


def _packed(it: Example[Window]) -> Example[Window]:
    return _PackedExample(it.data, it.label, it.condition, it.recording, it.offset_s, it.file)


def _off_heap(window: Window, samples: NDArray[Any]) -> Window:
    """With these samples in pages of their own. Holes in the heap would add a third to a store."""
    kept = np.frombuffer(mmap.mmap(-1, samples.nbytes, mmap.MAP_PRIVATE), samples.dtype)
    kept[:] = samples
    return replace(window, samples=kept)


def _size(example: Example[Any]) -> int:
    data = example.packed[0] if isinstance(example, _PackedExample) else example.data
    return (data.pixels if isinstance(data, Frame) else data.samples).nbytes
