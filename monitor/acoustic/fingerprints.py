"""Whether a window is familiar to the default preset."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from monitor.acoustic.features import LINE_HEIGHTS, TIMBRE
from monitor.learning.stages import Classes, Floats


@dataclass(frozen=True, slots=True)
class Fingerprints:
    """The ways in which each class's timbre departs from that of sounds in general.

    Likeness is a cosine. Added noise mostly shortens that departure, while another source turns it.
    """

    background: Floats
    whitening: Floats
    directions: Floats
    """Unit rows, several for each class."""
    classes: Classes
    least_likeness: Floats
    """For each class."""
    healthy_lines: Floats
    """For each band, the highest that a healthy window's envelope lines may stand."""

    def likeness(self, timbres: Floats, classes: Classes | int) -> Floats:
        """Of one timbre or many, to the nearest fingerprint of the class given for each."""
        points = (timbres - self.background) @ self.whitening
        own = self.classes == np.asarray(classes)[..., None]
        nearest = (points @ self.directions.T).max(axis=-1, where=own, initial=-np.inf)
        return nearest / np.sqrt(np.vecdot(points, points) + 1e-12)

    def accept(
        self, measures: Floats, named: Classes, healthy: NDArray[np.bool_]
    ) -> NDArray[np.bool_]:
        """Whether each window resembles the class that it was given."""
        # A fault that was never trained may leave the machine's timbre, and only add a beat to it.
        beating = healthy & (measures[:, LINE_HEIGHTS] > self.healthy_lines).any(axis=1)
        return ~beating & (self.likeness(measures[:, TIMBRE], named) >= self.least_likeness[named])
