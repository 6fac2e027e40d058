from dataclasses import replace
from math import log

import numpy as np
import pytest

from ltrnb.text import ranking_features


def test_features_of_one_document_by_arithmetic(tiny):
    docs = ranking_features(tiny)
    assert list(docs.doc_id) == ["a", "c", "b"]
    assert list(docs.y) == [2, 0, 0]
    row = docs.to_frame().loc["1", "c"]  # naïve bayes naïve wing flutter rank; 15 words in 5 documents
    assert row["coverage (whole)"] == 2 / 4
    assert row["TF (whole)"] == 3
    assert row["length (whole)"] == 6
    assert row["proximity (whole)"] == 1 / 3
    assert row["TF·IDF (whole)"] == pytest.approx(2 * log(1 + 3.5 / 2.5) + log(1 + 2.5 / 3.5))
    likelihood = sum(log((tf + 3 * total / 15) / (6 + 3)) for tf, total in [(1, 4), (2, 3), (0, 1)])
    assert row["language model (whole)"] == pytest.approx(likelihood)
    assert docs.to_frame().loc["1", "b"]["proximity (whole)"] == 0


@pytest.mark.filterwarnings("error")
def test_fields_are_measured_apart_even_when_empty(tiny):
    frame = ranking_features(
        replace(tiny, fields={"title": ["", "rank", "", "", ""], "url": [""] * 5})
    ).to_frame()
    assert list(frame["TF (title)"]) == [0, 0, 1]
    assert np.isfinite(frame.to_numpy()).all()
    assert not frame.filter(like="(url)").to_numpy().any()


def test_judgements_do_not_choose_the_candidates(tiny):
    first, second = (
        ranking_features(c, depth=2) for c in (tiny, replace(tiny, qrels={"1": {"b": 1, "e": 1}}))
    )
    assert list(first.doc_id) == list(second.doc_id)
    assert np.array_equal(first.X, second.X)
