import numpy as np
import pytest

import ltrnb


@pytest.mark.parametrize("method", ["tree_shap", "kernel_shap"])
def test_shapley_values_equal_enumeration(toy, tree_kind, enumerate_shapley, method):
    case = toy(tree_kind)
    references, X = case.background[:30].copy(), case.X[:4]
    references[:, 1] = X[0, 1]  # constant in the references: one document shares the value, and three do not
    found = ltrnb.explain(case.booster, X, method, background=references)
    for row, values in zip(X, found.values):
        expected = enumerate_shapley(lambda m, row=row: case.function(np.where(m, row, references)).mean(), 6)
        np.testing.assert_allclose(values, expected, atol=1e-11)
    assert found.values[0, 1] == 0


def test_tree_shap_equals_shaps(released):
    import shap

    case = released("mq2008")
    references, X = case.background[:100], case.X[:20]
    peer = shap.TreeExplainer(case.ranker.booster, references, feature_perturbation="interventional")
    found = ltrnb.explain(case.ranker, X, "tree_shap", background=references)
    np.testing.assert_allclose(found.values, peer.shap_values(X), atol=1e-6)
    np.testing.assert_allclose(found.base, peer.expected_value, atol=1e-6)


@pytest.mark.parametrize(("n_features", "n_samples"), [(12, 300), (30, 600)])
def test_kernel_shap_is_as_accurate_as_shaps(n_features, n_samples):
    import lightgbm
    import shap

    X = np.random.default_rng(0).normal(size=(1500, n_features))
    y = np.prod(np.sign(X[:, :3]), axis=1) + np.sin(X).sum(axis=1) * (X[:, 4] > 0) * (X[:, 5] > -0.5)
    booster = lightgbm.train({"verbosity": -1, "num_threads": 1}, lightgbm.Dataset(X, y), 15)
    docs, shared = X[:6], {"background": X[-5:], "n_samples": n_samples}
    exact, ours, theirs = ltrnb.explain(booster, docs, "tree_shap", **shared).values, [], []
    peer = shap.KernelExplainer(lambda rows: booster.predict(rows, num_threads=1), X[-5:])
    for seed in range(10):
        found = ltrnb.explain(booster, docs, "kernel_shap", seed=seed, **shared)
        np.testing.assert_allclose(
            found.values.sum(axis=1), booster.predict(docs) - peer.expected_value, atol=1e-10
        )
        ours.append(np.abs(found.values - exact).mean())
        np.random.seed(seed)  # noqa: NPY002 (shap has no other seed)
        theirs.append(
            np.abs(peer.shap_values(docs, nsamples=n_samples, l1_reg=False, silent=True) - exact).mean()
        )
    assert 0 < np.mean(ours) <= 1.15 * np.mean(theirs)


def test_too_few_coalitions_are_an_error():
    X = np.random.default_rng(0).normal(size=(5, 50))
    with pytest.raises(ValueError, match="cannot separate 50 features.*n_samples"):
        ltrnb.explain(lambda X: X.sum(axis=1), X, "kernel_shap", background=X, n_samples=40)
