"""The trees give the answers that scoring rows gives, on any number of threads."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ltrnb.rankers.probes import Probes
from ltrnb.rankers.trees import NoBoxes, Tree, flatten
from ltrnb.rankers.trees.probes import TreeProbes

VALUES = np.array([-2, -1, -0.5, 0, 0.5, 1, 1.5, 2, 3, np.nan])


def random_tree(rng, m, splits):
    """Any shape, with repeated features, leaves that no row can reach, sets and either side for NaN."""
    size = 2 * splits + 1
    feature, left, right = np.full((3, size), -1)
    leaves = [0]
    for number in range(splits):
        at = leaves.pop(rng.integers(len(leaves)))
        feature[at], left[at], right[at] = rng.integers(m), 2 * number + 1, 2 * number + 2
        leaves += [left[at], right[at]]
    coded = np.flatnonzero((feature >= 0) & (rng.random(size) < 0.25))
    sets = {int(at): np.sort(rng.choice(VALUES[:-1], 4, replace=False)).reshape(2, 2) for at in coded}
    return Tree(
        feature,
        rng.choice(VALUES[:-1], size),
        left,
        right,
        rng.random(size) < 0.5,
        rng.normal(size=size),
        sets,
    )


def chain(m):
    """One path that tests every feature. A row goes on while its values are at most 2."""
    feature = np.append(np.arange(m), np.full(m + 1, -1))
    left = np.arange(2 * m + 1) + 1
    return Tree(feature, np.full(2 * m + 1, 2.0), left, left + m, feature >= 0, np.sin(left))


def walk(forest, X):
    scores = np.zeros(len(X))
    for tree in forest:
        waiting = [(0, np.arange(len(X)))]
        while waiting:
            at, rows = waiting.pop()
            if tree.feature[at] < 0:
                scores[rows] += tree.value[at]
                continue
            x = X[rows, tree.feature[at]]
            inside = [
                (low < x) & (x <= high) for low, high in tree.sets.get(at, [(-np.inf, tree.threshold[at])])
            ]
            left = np.where(np.isnan(x), tree.nan_left[at], np.any(inside, axis=0))
            waiting += [(tree.left[at], rows[left]), (tree.right[at], rows[~left])]
    return scores


def check_all_questions(forest, m, rng):
    plain = Probes(lambda X: walk(forest, X))
    fast = TreeProbes(plain.scores, flatten(forest, m))
    X, references = rng.choice(VALUES, (19, m)), rng.choice(VALUES, (70, m))
    inside, masked = rng.random((9, m)) < 0.5, rng.random((3, m)) < 0.3
    questions = [
        lambda probes: probes.scores(references),
        lambda probes: probes.masked_scores(X, inside, references[:9]),
        lambda probes: probes.masked_scores(X[:9], inside[:, None], references[:4]),
        lambda probes: np.concatenate(list(probes.coalition_scores(X, references, inside, np.asarray))),
        lambda probes: probes.coalition_values(X[:3], references, inside),
        lambda probes: probes.one_feature_changes(X[:6], [VALUES[: len(VALUES) - j % 2] for j in range(m)]),
        lambda probes: probes.masking_costs(X[:3], references[:2], np.array([0.3, 0.7]))(masked, ~masked),
    ]
    for ask in questions:
        np.testing.assert_allclose(ask(fast), ask(plain), atol=1e-11)
    exact = fast.exact_shapley(references, np.arange(m))
    values = exact.values(X)
    np.testing.assert_allclose(exact.tabulated().values(X), values, atol=1e-13)
    np.testing.assert_allclose(
        values.sum(axis=1), walk(forest, X) - walk(forest, references).mean(), atol=1e-11
    )


@settings(max_examples=15)
@given(seed=st.integers(0, 10**6), m=st.integers(1, 12), splits=st.integers(0, 25))
def test_any_forest_answers_as_its_scores_do(seed, m, splits):
    rng = np.random.default_rng(seed)
    check_all_questions([random_tree(rng, m, splits), random_tree(rng, m, 3), Tree.constant(1)], m, rng)


def test_a_path_may_test_64_features_and_no_more():
    check_all_questions([chain(64)], 64, np.random.default_rng(0))
    with pytest.raises(NoBoxes, match="more than 64"):
        flatten([chain(65)], 65)


def test_counts_that_are_not_kept_are_made_again(monkeypatch):
    rng = np.random.default_rng(1)
    forest = [random_tree(rng, 5, 9) for _ in range(4)]
    probes, X = TreeProbes(lambda X: walk(forest, X), flatten(forest, 5)), rng.choice(VALUES, (50, 5))
    expected = probes.exact_shapley(X, np.arange(5)).interactions(X)
    monkeypatch.setattr("ltrnb.rankers.trees.shapley.KEPT_BYTES", 0)
    monkeypatch.setattr("ltrnb.rankers.trees.shapley.BLOCK_ROWS", 7)
    np.testing.assert_array_equal(probes.exact_shapley(X, np.arange(5)).interactions(X), expected)


@pytest.mark.parametrize("budget", [0, 300, 3_000, 30_000])
def test_a_table_stays_within_its_budget_and_longer_leaves_are_still_solved(monkeypatch, budget):
    rng = np.random.default_rng(2)
    forest = [Tree.constant(1), *(random_tree(rng, 9, 25) for _ in range(4))]
    probes, X = TreeProbes(lambda X: walk(forest, X), flatten(forest, 9)), rng.choice(VALUES, (50, 9))
    exact = probes.exact_shapley(X, np.arange(9))
    monkeypatch.setattr("ltrnb.rankers.trees.shapley.TABLE_BYTES", budget)
    tabulated = exact.tabulated()
    held = sum(task.table.answers.nbytes for task in tabulated._tasks)
    assert held == tabulated.nbytes - exact.nbytes <= budget
    assert (held > 0) == (budget > 0)
    np.testing.assert_allclose(tabulated.values(X), exact.values(X), atol=1e-13)
    np.testing.assert_array_equal(tabulated.interactions(X), exact.interactions(X))


@pytest.mark.parametrize(("field", "value"), [("left", 0), ("right", 99), ("right", -3), ("feature", 3)])
def test_a_tree_that_points_outside_itself_is_refused(field, value):
    tree = chain(3)
    getattr(tree, field)[1] = value
    with pytest.raises(ValueError, match="tree 1 is damaged"):
        flatten([chain(2), tree], 3)


def test_the_number_of_threads_changes_no_bit():
    script = """
import numba, numpy as np, ltrnb
data = ltrnb.load_dataset("planted")
ranker, docs = ltrnb.train(data, num_iterations=20, num_threads=1), data.test[:200]
def results(threads):
    numba.set_num_threads(threads)
    methods = "lpi", "tree_shap", "kernel_shap", "greedy"
    yield from (ltrnb.explain(ranker, docs, m, background=data.train, n_samples=600).values for m in methods)
    yield ltrnb.interactions(ranker, docs, background=data.train).values
    yield ltrnb.explain_order(ranker, docs[:10], background=data.train, n_samples=600).to_numpy()
    yield ltrnb.explainers.prepare(ranker, "tree_shap", background=data.train)(docs).values
    yield ltrnb.importance(ranker, docs).to_numpy()
    yield ltrnb.exposure(ranker, docs, by=docs.X[:, 0] > 0.5).features.to_numpy()
print([np.array_equal(a, b) for a, b in zip(list(results(1)), list(results(3)))])
"""
    environment = os.environ | {"NUMBA_NUM_THREADS": "3"}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert done.stdout.strip() == str([True] * 9), done.stderr
