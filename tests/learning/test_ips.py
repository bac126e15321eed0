import numpy as np
import pytest
from scipy.linalg import subspace_angles
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import minmax_scale, scale

from monitor.learning.ips import Projection


@pytest.fixture
def features():
    rng = np.random.default_rng(0)
    return rng.normal(size=(200, 6)) @ rng.normal(size=(6, 30)) + rng.normal(5, 0.01, (200, 30))


def test_pca_agrees_with_scikit_learn(features):
    expected = PCA(0.999, svd_solver="full").fit_transform(scale(features))
    ours = Projection.fit(features, "pca")(features)
    np.testing.assert_allclose(np.abs(ours), np.abs(expected), atol=1e-8)


def test_svd_agrees_with_a_plain_decomposition(features):
    left, values, _ = np.linalg.svd(minmax_scale(features), full_matrices=False)
    count = 1 + np.argmax(np.cumsum(values**2) >= 0.999 * np.sum(values**2))
    ours = Projection.fit(features, "svd")(features)
    np.testing.assert_allclose(np.abs(ours), np.abs(left * values)[:, :count], atol=1e-8)


def test_ips_is_both_side_by_side(features):
    both = np.hstack([Projection.fit(features, name)(features) for name in ("pca", "svd")])
    np.testing.assert_allclose(Projection.fit(features)(features), both, atol=1e-9)


def test_a_feature_that_never_varied_is_ignored(features):
    features[:, 0] = 3
    project = Projection.fit(features)
    np.testing.assert_allclose(project(features + np.eye(30)[0]), project(features))


def test_discriminant_axes_agree_with_lda():
    rng = np.random.default_rng(0)
    truth = np.arange(900) % 3
    features = rng.normal(size=(900, 5)) * [1, 1, 2, 2, 3] + rng.normal(0, 2, (3, 5))[truth]
    ours = Projection(np.eye(5), np.zeros(5)).discriminating(features, truth, fewest=2)
    theirs = LinearDiscriminantAnalysis().fit(features, truth).scalings_
    assert np.degrees(subspace_angles(ours.matrix, theirs)).max() < 5
