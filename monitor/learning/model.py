"""What the daemon and the commands need from a trained model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from monitor.contract import Frame, Kind
from monitor.records import Prediction, Preset, Window

Input = TypeVar("Input", Window, Frame)
Input_contra = TypeVar("Input_contra", Window, Frame, contravariant=True)
Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True, slots=True)
class Example(Generic[Input]):
    """A labelled window or frame. Within a recording, examples come in time order."""

    data: Input
    label: str
    condition: str
    recording: str
    offset_s: float
    file: str = ""
    """Where it came from, for messages."""


class Progress(Protocol):
    """Told how far each stage of a long job has come."""

    def __call__(self, stage: str, done: int, total: int) -> None: ...


class Model(Protocol[Input_contra]):
    """A trained classifier. It does no I/O, and predicting does not change it."""

    kind: ClassVar[Kind]

    @property
    def labels(self) -> tuple[str, ...]: ...

    @property
    def preset(self) -> Preset: ...

    def mismatch(self, data: Input_contra) -> str | None:
        """Why this input is of another kind than the training data, or None if it suits."""

    def predict(self, data: Input_contra) -> Prediction:
        """Classify input that suits. Raises InputError with the mismatch otherwise."""

    def predict_many(self, inputs: Sequence[Input_contra]) -> list[Prediction]:
        """What `predict` says of each, which may take less time together."""

    def sample(self) -> Window | Frame:
        """Random input that suits."""

    def export(self) -> tuple[dict[str, Any], Arrays]:
        """All settings as JSON values, and all numbers as plain arrays."""

    @classmethod
    def restore(cls, settings: dict[str, Any], arrays: Arrays) -> Self:
        """The reverse of `export`."""


def scrambled(*shape: int) -> NDArray[np.float32]:
    """Numbers from 0 to 1 for `sample`. NumPy's generators would cost the daemon 3 MB."""
    return (np.arange(math.prod(shape)) ** 2 * math.sqrt(2) % 1).astype(np.float32).reshape(shape)


def predict_first(model: Model[Any], candidates: Sequence[Window | Frame]) -> Prediction | str:
    """The verdict on the first candidate that suits the model, or else why it is refused."""
    for data in candidates:
        if model.mismatch(data) is None:
            return model.predict(data)
    return f"the model is refused: {model.mismatch(candidates[0])}"
