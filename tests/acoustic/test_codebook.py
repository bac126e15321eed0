import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.vq import vq
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

from monitor.acoustic.clustering import learn_vocabulary
from monitor.acoustic.codebook import Codebook, search
from monitor.acoustic.words import Description


@pytest.fixture(scope="module")
def blobs():
    sift = make_blobs(1600, 128, centers=12, cluster_std=0.5, random_state=0)[0].astype(np.float32)
    description = Description(sift[:, 0], sift[:, 1], sift, np.array([1600]))
    return description, learn_vocabulary([description], 0, lambda *_: None)


def test_the_vocabulary_stops_growing_once_it_covers_the_clusters(blobs):
    description, vocabulary = blobs
    size = len(vocabulary.centres)
    assert 12 <= size <= 64
    error = np.square(vq(description.sift, vocabulary.centres)[1]).sum()
    assert dict(vocabulary.sse_curve.tolist())[size] == pytest.approx(error, rel=1e-3)


def test_word_frequencies_agree_with_histograms_and_scipy(blobs):
    description, vocabulary = blobs
    (kurtosis,), (entropy,), (sift,) = vocabulary.frequencies(description)
    assert kurtosis == pytest.approx(np.histogram(description.kurtosis, 46)[0] / 1600)
    assert entropy == pytest.approx(np.histogram(description.entropy, 46)[0] / 1600)
    words = vq(description.sift.astype(float), vocabulary.centres.astype(float))[0]
    assert sift == pytest.approx(np.bincount(words, minlength=len(sift)) / 1600, abs=1e-3)


def test_entries_are_means_and_distances_are_euclidean():
    layers = list(np.random.default_rng(0).random((3, 6, 5)))
    codebook = Codebook.learn(layers, np.array([0, 1, 2, 0, 1, 2]), np.array([0, 0, 1]))
    expected = [cdist(rows[:1], (rows[:3] + rows[3:]) / 2)[0] for rows in layers]
    assert np.allclose(codebook.distances([rows[0] for rows in layers]), expected)


@pytest.mark.parametrize(
    ("distances", "entry", "layer"),
    [
        ([[9, 1, 9, 9], [0, 9, 9, 9], [0, 9, 9, 9]], 1, 0),
        ([[9, 1, 1, 9], [0, 9, 1, 9], [0, 0, 9, 9]], 2, 1),
        ([[9, 1, 1, 9], [0, 5, 4, 9], [0, 4, 5, 0]], 1, 2),
        ([[5, 5, 5, 4], [4, 5, 5, 5], [5, 5, 4, 5]], 2, 2),
    ],
)
def test_the_search_ends_at_the_first_single_survivor(distances, entry, layer):
    match = search(np.array(distances, np.float32))
    assert (match.entry, match.layer) == (entry, layer)


@given(st.integers(0, 999))
def test_at_thirty_classes_the_first_layer_follows_formula_one(seed):
    distances = np.random.default_rng(seed).uniform(0.42, 1.3, (3, 30))
    survivors = np.flatnonzero(1 - distances[0] / distances[0].sum() > 0.98)
    match = search(distances)
    assert (match.layer == 0) == (len(survivors) == 1)
    assert match.entry in survivors or not len(survivors)


@given(st.integers(0, 999))
def test_one_layer_is_the_plain_nearest_entry(seed):
    distances = np.random.default_rng(seed).random((3, 8))
    match = search(distances, ["sift"])
    assert (match.entry, match.layer) == (distances[2].argmin(), 2)
