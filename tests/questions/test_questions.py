from itertools import permutations

import numpy as np
import pytest
from scipy import stats

import ltrnb
from ltrnb.questions import explain_within_list, order_kept


def test_a_pair_equals_enumeration_and_sums_to_the_gap(toy, tree_kind, enumerate_shapley):
    case = toy(tree_kind)
    a, b = case.X[[3, 8]]
    expected = enumerate_shapley(lambda mask: case.function(np.where(mask, a, b)[None])[0], 6)
    for model in (case.booster, case.function):
        found = ltrnb.explain_pair(model, case.X[:20], 3, 8)
        np.testing.assert_allclose(found.values[0], expected, atol=1e-12)
        assert found.values.sum() == pytest.approx(found.scores[0] - found.base[0])


def test_a_feature_that_is_constant_in_the_list_is_no_reason(toy):
    case = toy()
    query = case.background[:150].copy()
    query[:, 0] = 2
    assert ltrnb.explain(case.booster, query, "tree_shap", background=case.background).values[:, 0].all()
    found = explain_within_list(case.booster, query)
    assert not found.values[:, 0].any()
    np.testing.assert_allclose(found.values.sum(axis=1), found.scores - found.scores.mean(), atol=1e-12)


@pytest.mark.parametrize("k", [4, 8])
def test_what_if_is_the_smallest_change_on_a_dense_grid(toy, tree_kind, k):
    case = toy(tree_kind)
    query, scores = case.X[:20], case.function(case.X[:20])
    offered = 0
    for row in np.argsort(-scores)[k::3]:
        answer = ltrnb.what_would_it_take(case.booster, query, row, k=k, background=case.background)
        options, offered = answer.options.set_index("feature"), offered + len(answer.options)

        def lifts(j, values, row=row):
            moved = case.function(np.where(np.arange(6) == j, np.array(values)[:, None], query[row]))
            return np.sum(np.delete(scores, row) > moved[:, None], axis=1) < k

        for j, column in enumerate(case.background.T if answer.rank > k else []):
            categorical = tree_kind == "categorical" and j == 2
            grid = np.append(
                column, [] if categorical else np.linspace(np.nanmin(column), np.nanmax(column), 500)
            )
            enough = grid[lifts(j, grid)]
            if f"feature {j + 1}" not in options.index:
                assert not len(enough)
                continue
            option = options.loc[f"feature {j + 1}"]
            assert lifts(j, [option["needed"]])[0]
            if np.isfinite(option["change"]):
                assert not (np.abs(enough - query[row, j]) < abs(option["change"])).any()
                assert not lifts(j, [np.nextafter(option["needed"], query[row, j])])[0]
    assert offered


def test_what_if_respects_fixed_features_and_says_when_there_is_no_way(toy):
    case = toy()
    order = np.argsort(-case.function(case.X[:20]))
    free = ltrnb.what_would_it_take(case.booster, case.X[:20], order[8], k=7)
    assert str(free).endswith(f"to rank {free.options['rank'][0]}.") and free.options["rank"].max() <= 7
    stuck = ltrnb.what_would_it_take(
        case.booster, case.X[:20], order[8], k=7, fixed=list(free.options["feature"])
    )
    assert stuck.options.empty and str(stuck).startswith("No change")
    assert "already" in str(ltrnb.what_would_it_take(case.booster, case.X[:20], order[0]))
    with pytest.raises(ValueError, match="no feature 'age'"):
        ltrnb.what_would_it_take(case.booster, case.X[:20], 0, fixed=["age"])
    with pytest.raises(ValueError, match="needs a sum of trees"):
        ltrnb.what_would_it_take(case.function, case.X[:20], 0)


def test_order_equals_enumeration(toy, tree_kind, enumerate_shapley):
    case = toy(tree_kind)
    query, references = case.X[:7], case.background[:5]
    truth = case.function(query).round(11)

    def game(mask):  # Somers' D is Kendall's tau over the pairs that its first argument separates
        lists = (case.function(np.where(mask, query, row)).round(11) for row in references)
        return np.mean([stats.somersd(truth, scores).statistic if np.ptp(scores) else 0 for scores in lists])

    expected = enumerate_shapley(game, 6)
    for model in (case.booster, case.function):
        np.testing.assert_allclose(
            ltrnb.explain_order(model, query, background=references), expected, atol=1e-10
        )


def test_ties_do_not_favour_the_input_order():
    query, options = np.array([[3.0, 1], [2, 1], [1, 0]]), {"background": np.zeros((1, 2))}
    for order in permutations(range(3)):
        kept = order_kept(lambda X: X.sum(axis=1), query[list(order)], [[0, 0], [0, 1], [1, 1]], **options)
        assert list(kept) == pytest.approx([0, 2 / 3, 1])
    assert ltrnb.explain_order(lambda X: 0 * X[:, 0], query, **options).isna().all()


def test_a_question_is_about_one_list():
    data = ltrnb.load_dataset("planted")
    with pytest.raises(ValueError, match="one query"):
        ltrnb.explain_pair(lambda X: X[:, 0], data.test, 0, 1)
