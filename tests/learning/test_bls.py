from itertools import islice

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import balanced_accuracy_score

from monitor.learning.bls import Block, Design, Shape, fit_stack, grow, running_scores, select_depth


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    truth = rng.choice(3, 300, p=[0.6, 0.3, 0.1])
    return rng.normal(size=(300, 8)) + rng.normal(0, 0.7, (3, 8))[truth], truth


def test_a_block_is_ridge_regression_on_its_nodes(problem):
    inputs, truth = problem
    rng = np.random.default_rng(1)
    targets, weights = np.eye(3)[truth], rng.uniform(0.5, 2, 300)
    block, fitted = Block.fit(inputs, targets, weights, Shape(20, 25, ridge=0.01), rng)

    mapped = inputs @ block.mapping + block.mapping_bias
    drive = mapped @ block.enhancing + block.enhancing_bias
    np.testing.assert_allclose(mapped.min(axis=0), 0, atol=1e-12)
    np.testing.assert_allclose(mapped.max(axis=0), 1)
    assert np.abs(drive).max() == pytest.approx(0.8)
    gram = block.enhancing @ block.enhancing.T
    np.testing.assert_allclose(gram / gram[0, 0], np.eye(20), atol=1e-12)

    nodes = np.hstack([mapped, np.tanh(drive)])
    expected = Ridge(0.01, fit_intercept=False).fit(nodes, targets, weights).predict(nodes)
    np.testing.assert_allclose(fitted, expected, atol=1e-8)
    np.testing.assert_allclose(block(inputs), expected, atol=1e-8)


def test_each_block_fits_what_all_earlier_blocks_leave(problem):
    inputs, truth = problem
    design = Design(Shape(4, 3, ridge=0.1), Shape(3, 5, ridge=0.1, shrinkage=3))
    stack = fit_stack(inputs, truth, design, 4, seed=0)
    weights = 300 / 3 / np.bincount(truth)[truth]
    total, feed = np.zeros((300, 3)), inputs
    for block in stack.blocks:
        mapped = feed @ block.mapping + block.mapping_bias
        nodes = np.hstack([mapped, np.tanh(mapped @ block.enhancing + block.enhancing_bias)])
        ridge = Ridge(0.1, fit_intercept=False).fit(nodes, np.eye(3)[truth] - total, weights)
        feed = ridge.predict(nodes)
        total += feed
    np.testing.assert_allclose(stack(inputs), total, atol=1e-6)


def test_the_depth_curve_equals_that_of_stacking_afresh(problem):
    inputs, truth = problem
    blocks = grow(inputs[:200], truth[:200], Design(), 0)
    chosen = select_depth([running_scores(blocks, inputs[200:])], truth[200:])
    for depth, accuracy in enumerate(chosen.curve, 1):
        said = fit_stack(inputs[:200], truth[:200], Design(), depth, 0)(inputs[200:]).argmax(axis=1)
        assert accuracy == pytest.approx(balanced_accuracy_score(truth[200:], said))


@pytest.mark.parametrize(
    ("right", "depth", "tried"),
    [([5, 7, 7, 6, 7, 20], 2, 5), ([5, 4, 4, 6, 1, 1, 1, 9], 4, 7), (range(1, 20), 10, 10)],
)
def test_stacking_stops_after_three_blocks_without_gain(right, depth, tried):
    scores = (np.eye(2)[(np.arange(20) >= count).astype(int)] for count in right)
    chosen = select_depth([scores], np.zeros(20, int))
    assert (chosen.depth, len(chosen.curve)) == (depth, tried)
    assert len(list(islice(scores, 99))) == len(right) - tried
