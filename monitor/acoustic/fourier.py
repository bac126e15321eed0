"""The Fourier transform of many short rows, for which OpenCV takes a third of SciPy's time."""

import cv2
import numpy as np

from monitor.contract import Samples
from monitor.dsp.spectrum import Spectrum


def inner_bins(rows: Samples) -> Spectrum:
    """The unscaled bins from 1 to the last but one, of rows of even length. It overwrites them."""
    flat = rows.reshape(-1, rows.shape[-1])
    # OpenCV packs a row as Re0, Re1, Im1, ... Re(n/2).
    packed = cv2.dft(flat, flat, cv2.DFT_ROWS).reshape(rows.shape)
    return packed[..., 1:-1].view(np.complex64)
