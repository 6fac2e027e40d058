import numpy as np
import pytest

from ltrnb.documents import Documents
from ltrnb.plots.explorer import Explorer


@pytest.fixture
def explorer(toy):
    case = toy()
    names = ["<script>a</script>", *"bcdef"]
    docs = Documents(case.X, case.y[:40], case.qid, names, np.arange(40))
    return Explorer(case.booster, docs, background=case.background, n_samples=200)


@pytest.mark.parametrize("method", ["lpi", "tree_shap", "exs_score"])
def test_moving_a_feature_shows_the_models_own_score_and_rank(explorer, toy, method):
    explorer.query.index, explorer.method.value = 1, method
    explorer.document.index = 5
    _, sentence, image = explorer.widget.children
    before = bytes(image.value)
    explorer.value.index = len(explorer.value.options) - 1

    rows, predict = toy().X[20:], toy().booster.predict
    rows = rows[np.argsort(-predict(rows), kind="stable")]
    rows[5, 0] = toy().background[:, 0].max()
    scores = predict(rows)
    assert f"the score is {scores[5]:.2f} and the rank {1 + np.sum(scores > scores[5])}." in sentence.value
    assert "<script>" not in sentence.value and bytes(image.value) != before


def test_numbered_features_keep_their_numbers(toy):
    docs = Documents(toy().X, toy().y[:40], toy().qid, [f"feature {j}" for j in range(6)], np.arange(40))
    assert Explorer(toy().booster, docs, background=docs).view()[0].startswith("With feature 0 at")


def test_a_new_document_starts_at_its_own_value(explorer, toy):
    explorer.value.index = 0
    explorer.feature.index, explorer.document.index = 1, 3
    rows = toy().X[:20]
    assert explorer.value.value == rows[np.argsort(-toy().booster.predict(rows), kind="stable")][3, 1]
