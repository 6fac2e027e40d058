import json
from dataclasses import replace
from math import log

import bm25s
import numpy as np
import pytest

from ltrnb.text import Collection, ranking_features, words
from ltrnb.words import BM25, LambdaMART, WordStudy


def test_bm25_equals_the_bm25s_library(abstracts):
    texts = list(abstracts.documents.values())
    peer = bm25s.BM25(k1=1.2, b=0.75, method="lucene", dtype="float64")
    peer.index([words(text) for text in texts], show_progress=False)
    for qid, query in abstracts.queries.items():
        expected = peer.get_scores(abstracts.terms(qid))
        assert np.allclose(
            abstracts.index.bm25(abstracts.index.ids(abstracts.terms(qid))), expected, atol=1e-12
        )
        np.testing.assert_allclose(expected[abstracts.retrieve(qid, 7)], np.sort(expected)[::-1][:7])
        assert np.allclose(BM25(abstracts)(query, texts), expected, atol=1e-12)


def test_a_word_that_the_collection_lacks_is_the_rarest(abstracts):
    bm25 = BM25(abstracts, length=abstracts.index.length.mean())
    assert bm25("zebra", ["zebra", ""]) == pytest.approx([log(1 + 200.5 / 0.5) / 2.2, 0])
    assert list(bm25("the", ["the wing"])) == [0]


def test_lambdamart_scores_a_text_as_its_model_scores_the_features(abstracts):
    scorer = LambdaMART(abstracts)
    docs = ranking_features(abstracts, queries=["q0"])
    texts = [abstracts.documents[doc_id] for doc_id in docs.doc_id]
    expected = scorer.ranker.predict(docs)
    assert np.ptp(expected) > 0
    assert np.array_equal(scorer(abstracts.queries["q0"], texts), expected)
    assert [scorer(abstracts.queries["q0"], [text])[0] for text in texts] == list(expected)
    assert np.isfinite(scorer("", ["", "wing"])).all()


def test_an_edit_changes_the_features_of_its_own_field(abstracts):
    names = ranking_features(abstracts, queries=["q0"]).feature_names
    texts = ["wing\nflap", "\nwing wing", "wing zebra"]
    for name, expected in {
        "TF (title)": [1, 0, 2],
        "TF (body)": [0, 2, 0],
        "length (whole)": [2, 2, 2],
    }.items():
        column = LambdaMART(abstracts, ranker=lambda X, j=names.index(name): X[:, j])  # noqa: B008
        assert list(column("wing zebra", texts)) == expected


def test_fields_that_are_not_the_documents_lines_are_left_out(abstracts):
    joined = {doc_id: text.replace("\n", " ") for doc_id, text in abstracts.documents.items()}
    assert len(LambdaMART(replace(abstracts, documents=joined)).ranker.feature_names) == 7


def test_a_study_without_judgements_says_why_it_has_no_lambdamart(abstracts, tmp_path):
    for name, items in {
        "documents": abstracts.documents,
        "queries": abstracts.queries | {"odd": "zebra"},
    }.items():
        lines = [json.dumps({"id": key, "text": text}) for key, text in items.items()]
        (tmp_path / f"{name}.jsonl").write_text("\n".join(lines))
    study = WordStudy(str(tmp_path), n_queries=30)
    assert list(study.scorers) == ["BM25"]
    assert "too few queries with judgements" in study.summary()
    assert "odd" not in study.queries
    passages = study.candidates(study.queries[0], depth=5, characters=30)[1]
    for passage, whole in zip(passages, study.candidates(study.queries[0], depth=5)[1], strict=True):
        assert len(passage) <= 30 and whole.split()[: len(passage.split())] == passage.split()


def test_stemmed_bm25_equals_bm25_on_texts_that_were_stemmed_by_hand():
    texts = ["wings flutter", "wing wings heated", "heating plate", "plate"]
    stemmed = ["wing flutter", "wing wing heat", "heat plate", "plate"]
    first, second = (Collection("notes", dict(zip("abcd", own)), {}, {}) for own in (texts, stemmed))
    expected = BM25(second)("wing heat unseen", stemmed)
    assert np.allclose(BM25(first, stem=True)("wing wings heats unseen", texts), expected)


@pytest.mark.thorough
def test_passages_of_docstrings_hold_no_markup():
    study = WordStudy(n_queries=10)
    passages = [text for qid in study.queries for text in study.candidates(qid, characters=320)[1]]
    assert any("User Guide" in text for text in passages)
    assert [text for text in passages if ":ref:" in text or "`" in text] == []
