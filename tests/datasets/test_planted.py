import lightgbm
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from ltrnb.datasets import load_dataset
from ltrnb.datasets.planted import COPY, ORIGINAL, USED, planted, planted_model, planted_score

EDGES = [value for edge in (0.2, 0.4, 0.5, 0.6, 0.8) for value in (edge, np.nextafter(edge, 1))]


@given(arrays(float, (8, 7), elements=st.sampled_from([*EDGES, np.nan]) | st.floats(-1, 2)))
def test_model_is_the_function(X):
    assert_array_equal(lightgbm.Booster(model_str=planted_model(7)).predict(X), planted_score(X))


def test_scores_by_hand():
    X = [[0.9, 0.9, 0.1, 0.5, 0.1, 0], [0.1, 0.9, 0.9, 0.0, 0.9, 1], [1, 1, 1, 1, 1, 0]]
    assert planted_score(X).tolist() == [2.5, 1.75, 4.75]


def test_only_the_used_features_matter():
    X = planted().train.X
    changed = [
        (planted_score(np.where(np.arange(12) == j, 0, X)) != planted_score(X)).any() for j in range(12)
    ]
    assert tuple(np.flatnonzero(changed)) == USED
    assert_array_equal(X[:, COPY], X[:, ORIGINAL])


def test_node_counts_give_the_mean_score():
    contributions = lightgbm.Booster(model_str=planted_model()).predict(np.zeros((1, 12)), pred_contrib=True)
    assert_allclose(contributions[0, -1], 2 / 2 + 1.5 / 4 + 0.25 * 2 + 0.25 / 2)


def test_dataset():
    data = planted(n_queries=10, noise=0)
    assert [len(docs.queries) for docs in (data.train, data.valid, data.test)] == [6, 2, 2]
    assert (np.diff(data.train.y[np.argsort(planted_score(data.train.X))]) >= 0).all()
    assert_array_equal(load_dataset("planted").test.X, planted().test.X)
    assert planted(seed=1).train.X[0, 0] != planted().train.X[0, 0]
    with pytest.raises(ValueError, match="at least 6"):
        planted(n_features=5)
