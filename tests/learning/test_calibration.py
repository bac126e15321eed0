import numpy as np
import pytest
from scipy import special
from scipy.spatial.distance import cdist

from monitor.learning.calibration import fit_temperature, softmax
from monitor.learning.familiarity import Familiarity


def test_softmax_agrees_with_scipy():
    scores = np.array([[900.0, 901, -np.inf], [0, 1, 2]])
    np.testing.assert_allclose(softmax(scores, 0.5), special.softmax(2 * scores, axis=1))


def test_the_temperature_that_made_the_labels_is_found():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(20_000, 4))
    truth = (scores / 0.4 + rng.gumbel(size=scores.shape)).argmax(axis=1)
    assert fit_temperature(scores, truth) == pytest.approx(0.4, rel=0.04)


def test_a_few_right_answers_are_no_certainty():
    truth = np.arange(8) % 2
    scores = np.eye(2)[truth]
    assert softmax(scores, fit_temperature(scores, truth)).max() == pytest.approx(0.9, abs=1e-3)


def test_familiarity_is_the_mahalanobis_distance_to_the_nearest_reference():
    rng = np.random.default_rng(0)
    truth = np.arange(200) % 2
    features = rng.normal(size=(200, 4)) @ rng.normal(size=(4, 4)) + 9 * truth[:, None]
    inverse = np.linalg.inv(sum(np.cov(features[truth == c].T, bias=True) for c in (0, 1)) / 2)
    point = rng.normal(size=4)
    expected = cdist([point], features, "mahalanobis", VI=inverse)[0]
    between = cdist(features[::2], features[1::2], "mahalanobis", VI=inverse)
    familiarity = Familiarity.fit(features, truth, shrinkage=0)
    assert familiarity.distance(point) == pytest.approx(expected.min(), rel=1e-3)
    assert familiarity.distance(point, 1) == pytest.approx(expected[1::2].min(), rel=1e-3)
    assert familiarity.gap(0, 1) == pytest.approx(between.min(), rel=1e-3)
