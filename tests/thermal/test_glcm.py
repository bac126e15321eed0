import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage
from skimage.feature import graycomatrix, graycoprops

from monitor.thermal.glcm import cooccurrence, texture
from monitor.thermal.preprocessing import segment

masks = arrays(bool, st.tuples(st.integers(4, 20), st.integers(4, 20)))


def reference_matrices(mask, levels=2):
    """scikit-image measures distance along the diagonal, where we count steps."""
    image = mask.astype(np.uint8) * np.uint8(levels - 1)
    return [
        graycomatrix(image, [steps * 2 ** (turn % 2 / 2)], [turn * np.pi / 4], levels, normed=True)
        for steps in (1, 2, 3)
        for turn in range(4)
    ]


@given(masks)
def test_pair_counts_equal_the_corners_of_a_256_level_glcm(mask):
    corners = [matrix[::255, ::255].ravel() for matrix in reference_matrices(mask, 256)]
    np.testing.assert_allclose(cooccurrence(mask), corners, atol=1e-12)


@given(masks)
def test_statistics_agree_with_scikit_image_and_the_formulas(mask):
    ours = texture(mask).reshape(6, 12)
    for column, matrix in enumerate(reference_matrices(mask)):
        cells = [(i, j, matrix[i, j, 0, 0]) for i in (0, 1) for j in (0, 1)]
        sum_average = sum((i + j) * p for i, j, p in cells)
        variance = sum((i - sum_average / 2) ** 2 * p for i, _, p in cells)
        energy, contrast, entropy, correlation = (
            graycoprops(matrix, name).item()
            for name in ("ASM", "contrast", "entropy", "correlation")
        )
        expected = [energy, contrast, entropy, sum_average, variance, correlation]
        assert ours[:, column] == pytest.approx(expected, abs=1e-7)


def test_segmentation_agrees_with_scipy():
    grey = np.random.default_rng(0).integers(90, 130, (60, 80), np.uint8)
    smooth = ndimage.median_filter(grey, 3, mode="nearest").astype(float)
    weights = np.array([1, 4, 6, 4, 1]) / 16
    mean = ndimage.correlate(smooth, np.outer(weights, weights), mode="nearest")
    expected = smooth > mean.round() - 2
    assert 0.1 < expected.mean() < 0.9
    np.testing.assert_array_equal(segment(grey), expected)
