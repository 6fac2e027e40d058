from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ltrnb.text import Collection, load_collection, result_list, result_lists, running_list


def test_awkward_words_stay_in_the_labels(tiny):
    found = result_list(tiny, 1)
    assert found.terms == ["c++", "naïve", "rank"]
    assert " ".join(found.frame) == "rank length x1 x2 x3 c12 c13 c23 d12 d13 d23 qrel"
    assert list(found.labels) == list(found.frame)
    assert found.labels["d12"] == "“c++” near “naïve”"
    assert list(found.frame["qrel"]) == [1, 0, 0]
    assert np.exp(found.frame["rank"]).to_numpy() == pytest.approx([1, 2, 3])
    assert np.exp(found.frame["length"]).to_numpy() == pytest.approx([4, 6, 3])


@given(st.lists(st.lists(st.sampled_from(["ant", "bee", "cow", "doe"]), max_size=12), min_size=1, max_size=6))
def test_variables_equal_brute_force(texts):
    documents = {str(i): " ".join(text) for i, text in enumerate(texts)}
    order = list(documents)[::-1]
    found = result_list(Collection("c", documents, {"q": "ant bee cow"}, {}), "q", run={"q": order})
    assert list(found.doc_id) == order
    counts = {term: tuple(text.count(term) for text in texts) for term in ("ant", "bee", "cow")}
    assert sorted(counts[term] for term in found.terms) == sorted(
        {c for c in counts.values() if len(set(c)) > 1}
    )
    for text, (_, row) in zip(texts[::-1], found.frame.iterrows()):
        places = {i: [p for p, w in enumerate(text) if w == term] for i, term in enumerate(found.terms, 1)}
        assert [row[f"x{i}"] for i in places] == [len(each) for each in places.values()]
        for i, j in combinations(places, 2):
            gaps = [abs(p - q) for p in places[i] for q in places[j]]
            assert row[f"c{i}{j}"] == min(len(places[i]), len(places[j]))
            assert row[f"d{i}{j}"] == pytest.approx(1 / np.mean(gaps) if gaps else 0)


@pytest.mark.parametrize(
    ("max_terms", "terms"), [(2, "w10 w20"), (4, "w9 w10 w20 w30"), (9, "w1 w9 w10 w20 w30")]
)
def test_long_queries_keep_their_rarest_words_that_ten_documents_hold(max_terms, terms):
    documents = {str(i): " ".join(f"w{n}" for n in (1, 9, 10, 20, 30, 40) if i < n) for i in range(40)}
    collection = Collection("c", documents, {"q": "w40 w30 w1 w20 w9 w10"}, {})
    assert result_list(collection, "q", max_terms=max_terms).terms == terms.split()


def test_words_that_always_come_together_share_one_column():
    documents = {"a": "anderson darling test", "b": "test test", "c": "anderson darling"}
    assert result_list(Collection("c", documents, {"q": documents["a"]}, {}), "q").terms == [
        "darling",
        "test",
    ]


@pytest.mark.parametrize(
    ("qid", "options", "message"),
    [
        ("9", {}, "no query '9'"),
        ("1", {"run": {"1": ["a", "zz"]}}, "document 'zz'"),
        ("1", {"run": {"2": ["a"]}}, "the run has no document"),
        ("1", {"depth": -1}, "depth"),
        ("1", {"max_terms": 0}, "max_terms"),
    ],
)
def test_bad_requests_name_the_cause(tiny, qid, options, message):
    with pytest.raises(ValueError, match=message):
        result_list(tiny, qid, **options)


def test_a_collection_without_a_usable_list_says_so(tiny):
    with pytest.raises(ValueError, match="100 results"):
        running_list(tiny)


def test_samples_and_the_running_list(real_data, tmp_path):
    collection = load_collection(real_data("cranfield"))
    few, more, other = (
        [r.qid for r in result_lists(collection, n_queries=n, seed=s)] for n, s in [(5, 0), (9, 0), (5, 1)]
    )
    assert len(more) == 9 and few == more[:5] != other
    found = running_list(collection)
    assert (len(found.terms), len(found.frame)) == (4, 300)
    assert found.frame["qrel"].sum() >= 5 and (found.frame.std() > 0).all()

    run = tmp_path / "reversed.run"
    run.write_text("".join(f"{found.qid} Q0 {d} {i} {-i} x\n" for i, d in enumerate(found.doc_id[::-1])))
    assert list(running_list(collection, run).frame["x1"]) == list(found.frame["x1"][::-1])
