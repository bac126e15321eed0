import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, stats
from skimage.feature import corner_fast

from monitor.acoustic.descriptors import Patches, local_entropy, local_kurtosis, unoriented_sift
from monitor.acoustic.image import STRONGEST, keypoints, signal_image, strongest_keypoints

POINTS = np.array([[0, 0], [3, 121], [80, 60], [159, 124]])


def noise(seed=0):
    return np.random.default_rng(seed).normal(size=20_000).astype(np.float32)


def around(image, point, side):
    row, column = point
    return np.pad(image, side // 2, "reflect")[row : row + side, column : column + side]


def test_signal_image_fills_rows_from_black_to_white():
    image = signal_image(np.linspace(-0.3, 0.1, 20_000, dtype=np.float32))
    expected = np.linspace(0, 255, 20_000).reshape(160, 125)
    assert np.abs(image - expected).max() < 0.501


@given(st.integers(0, 99), st.integers(-20, 4))
def test_signal_image_ignores_gain(seed, doublings):
    assert (signal_image(noise(seed) * 2.0**doublings) == signal_image(noise(seed))).all()


def test_keypoints_are_the_local_best_of_scikit_image_corners():
    image = signal_image(noise())
    corners = corner_fast(image.astype(float), n=9, threshold=60) > 0
    found = np.zeros_like(corners)
    found[tuple(keypoints(image).T)] = True
    alone = corners & (ndimage.convolve(corners.astype(int), np.ones((3, 3), int)) == 1)
    assert alone.sum() > 100
    assert found[alone].all()
    assert corners[found].all()


@given(st.integers(0, 99), st.sampled_from([1, 2, 5, 50]))
def test_the_strongest_keypoints_are_those_of_the_lowest_threshold(seed, smoothing):
    image = signal_image(ndimage.uniform_filter1d(noise(seed), smoothing))
    assert np.array_equal(strongest_keypoints(image), keypoints(image, 1, STRONGEST))


def test_a_flat_window_has_no_keypoints_and_no_descriptors():
    image = signal_image(np.zeros(20_000, np.float32))
    patches = Patches.cut([(image, keypoints(image))])
    assert unoriented_sift(patches).shape == (0, 128)
    assert local_kurtosis(patches).shape == local_entropy(patches).shape == (0,)


def test_sift_agrees_with_a_plain_loop():
    image = signal_image(noise())
    padded = np.pad(image.astype(float), 1, "reflect")
    across, down = padded[1:-1, 2:] - padded[1:-1, :-2], padded[2:, 1:-1] - padded[:-2, 1:-1]
    for point, descriptor in zip(
        POINTS, unoriented_sift(Patches.cut([(image, POINTS)])), strict=True
    ):
        cells = np.zeros((4, 4, 8))
        for row, column in np.ndindex(16, 16):
            x, y = (around(gradient, point, 16)[row, column] for gradient in (across, down))
            direction = round(math.degrees(math.atan2(y, x)) / 45) % 8
            cells[row // 4, column // 4, direction] += math.hypot(x, y)
        assert descriptor == pytest.approx(cells.ravel() / np.linalg.norm(cells), abs=1e-5)


def test_kurtosis_agrees_with_scipy():
    image = signal_image(noise())
    expected = [stats.kurtosis(around(image, p, 9).astype(float), None, False) for p in POINTS]
    assert local_kurtosis(Patches.cut([(image, POINTS)])) == pytest.approx(expected, rel=1e-4)


def test_entropy_agrees_with_scipy():
    image = signal_image(noise())
    mean = np.rint(ndimage.uniform_filter(image.astype(float), 3, mode="mirror"))
    for point, entropy in zip(POINTS, local_entropy(Patches.cut([(image, POINTS)])), strict=True):
        pairs = [around(each // 16, point, 9).ravel() for each in (image, mean)]
        counts = np.unique(pairs, axis=1, return_counts=True)[1]
        assert entropy == pytest.approx(stats.entropy(counts, base=2), rel=1e-5)
