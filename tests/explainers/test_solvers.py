import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from ltrnb.explainers import ridge
from ltrnb.explainers.solvers import factor


def bins(rng, n_bins):
    return np.eye(n_bins)[rng.permutation(80) % n_bins]


@given(seed=st.integers(0, 10**6), kinds=st.lists(st.integers(0, 3), min_size=1, max_size=6))
def test_ridge_equals_scikit_learns_on_any_mix_of_columns(seed, kinds):
    rng = np.random.default_rng(seed)
    makers = [
        lambda: bins(rng, rng.integers(2, 5)),
        lambda: bins(rng, 4)[:, :2],  # no document is in the other bins
        lambda: rng.normal(size=(80, 1)),
        lambda: -rng.random((80, 1)),
    ]
    basis = np.hstack([makers[kind]() for kind in kinds])
    uses = rng.random((3, basis.shape[1])) < 0.6
    uses[:, 0] = True
    labels, weights = rng.normal(size=(3, 80)), rng.random((3, 80)) + 0.1
    found = ridge(basis, uses, labels, weights)
    for d in range(3):
        peer = Ridge(alpha=1).fit(basis[:, uses[d]], labels[d], weights[d])
        np.testing.assert_allclose(found[d, uses[d]], peer.coef_, atol=1e-9)
    assert not found[~uses].any()


def test_only_a_feature_with_all_its_bins_loses_a_column():
    rng = np.random.default_rng(0)
    basis = np.hstack([bins(rng, 3), bins(rng, 4)[:, :3], bins(rng, 2), rng.normal(size=(80, 1))])
    factored = factor(basis)
    assert factored.kept.shape[1] == 2 + 3 + 1 + 1
    np.testing.assert_allclose(factored.kept @ factored.rebuild, basis - basis.mean(axis=0), atol=1e-14)
