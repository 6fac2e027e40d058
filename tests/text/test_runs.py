import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ltrnb.text import run_files
from ltrnb.text.runs import read_qrels, read_run, run_frame


@pytest.mark.parametrize(
    "content",
    [
        "51 0 d1 2\n51 0 d2 -1\n",
        "\ufeff051  Q0  d1  2 \r\n\r\n051 Q0 d2 -1",
        "query-id\tcorpus-id\tscore\n51\td1\t2\n51\td2\t-1\n",
        'Our judgements;;\n;;\n"Label";"DocNo";"QID";"note"\n2;d1;51;\n-1;d2;51;checked twice\n',
        "51, d1, 2.0\n51, d2, -1\n",
        "qid,docno,label\n51.0,d1,2.0\n51.0,d2,-1.0\n",
        ",qid,docno,label\n0,51,d1,2\n1,51,d2,-1\n",
    ],
)
def test_judgements(saved, content):
    assert read_qrels([saved(content)]) == {"51": {"d1": 2, "d2": -1}}


def test_a_run_is_ordered_by_score_then_by_falling_id(saved):
    run = "1\tQ0\tc\t3\t9\tx\n2 Q0 a 0 1 x\n1 Q0\tb - 9 k1=1.2;b,c more\n2 Q0 b 7 1e1 x\n1 Q0 a 1 10 x\n"
    assert read_run(saved(run)) == {"1": ["a", "c", "b"], "2": ["b", "a"]}


@given(st.dictionaries(st.text("abAB1,;", min_size=1, max_size=3), st.integers(0, 2), min_size=1))
def test_a_run_has_trec_evals_order(tmp_path_factory, scores):
    pytrec_eval = pytest.importorskip("pytrec_eval")
    path = tmp_path_factory.mktemp("run") / "a.run"
    path.write_text("".join(f"q Q0 {doc_id} 1 {score} x\n" for doc_id, score in scores.items()))
    for rank, doc_id in enumerate(read_run(path)["q"], 1):
        judge = pytrec_eval.RelevanceEvaluator({"q": {doc_id: 1}}, {"recip_rank"})
        found = judge.evaluate({"q": {name: float(score) for name, score in scores.items()}})
        assert found["q"]["recip_rank"] == pytest.approx(1 / rank)


def test_beir_quotes_an_id_that_holds_a_quote(saved):
    content = 'query-id\tcorpus-id\tscore\na\t"""Tax""_(song)"\t1\n'
    assert read_qrels([saved(content)]) == {"a": {'"Tax"_(song)': 1}}


@pytest.mark.parametrize(
    "content",
    [
        "7\t1\t2\n7\t0\t1\n",  # MS MARCO
        '"7"\t"1"\t"2"\n"7"\t"0"\t"1"\n',
        '"7" "Q0" "1" 2 0.5 "x"\n"7" "Q0" "0" 1 1.5 "x"\n',  # R
        "7.0\t1.0\t2.0\n7.0\t0.0\t1.0\n",
        "7 1 1\n7 0 0\n",
        "7\t0\t1\t25.5\n7\t1\t2\t19.25\n",  # ColBERT
        "qid,pid,rank\n7,1,2\n7,0,1\n",
        "Run of 2024\n\n# first try\n007 Q0 1 1 -3 x\r\n 7  Q0  0  2  1e-3  x ",
        ',qid,docid,docno,rank,score,query\n0,7,55,0,0,2.5,"wing, thin"\n1,7,44,1,1,1.5,"wing, thin"\n',
        "Score;Doc ID;Query ID;\n1;1;7;\n;;;\n2;0;7;\n",
    ],
)
def test_every_layout_gives_the_same_run(saved, content):
    assert read_run(saved(content)) == {"7": ["0", "1"]}
    assert read_run(saved(gzip.compress(content.encode()), "run.gz")) == {"7": ["0", "1"]}


def test_frames_and_dictionaries_give_what_the_file_gives(saved, tmp_path):
    frame = pd.DataFrame({"query_id": [7.0, 7.0, 8.0], "doc_id": [10, 9, 3], "score": [1, 1, 2]})
    frame.to_parquet(tmp_path / "run.parquet")
    sources = [
        saved("7 Q0 10 1 1 x\n7 Q0 9 2 1 x\n8 Q0 3 1 2 x"),
        tmp_path / "run.parquet",
        frame,
        frame.set_index(["query_id", "doc_id"]),
        frame.astype({"doc_id": "category"}),
        pytest.importorskip("polars").from_pandas(frame),
        {7: {10: 1, 9: 1}, 8: {3: 2}},
    ]
    for source in sources:
        assert run_frame(source).to_numpy().tolist() == [
            ["7", "9", 1, 1],
            ["7", "10", 2, 1],
            ["8", "3", 1, 2],
        ]


def test_a_run_without_scores_is_given_none():
    run = run_frame({"q": ["b", "a"]})
    assert run["doc_id"].tolist() == ["b", "a"] and np.isnan(run["score"]).all()


def test_a_file_past_the_limit_is_refused_unread(saved, monkeypatch):
    monkeypatch.setattr("ltrnb.text.runs.MAX_BYTES", 10)
    with pytest.raises(ValueError, match="is over .* GB"):
        read_run(saved("this is no run at all"))


def test_lines_keep_their_numbers_from_chunk_to_chunk(saved, monkeypatch):
    monkeypatch.setattr(run_files, "_CHUNK", 20)
    lines = "".join(f"q Q0 d{i} {i} {-i} x\n\n" for i in range(40))
    assert read_run(saved(lines)) == {"q": [f"d{i}" for i in range(40)]}
    with pytest.raises(ValueError, match="line 81: expected a score"):
        read_run(saved(lines + "q Q0 last 1 high x"))


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (read_qrels, "q1 0 d1 n/a\nq1 0 d2 1", "line 1: expected"),
        (read_qrels, "1 0 d1 1\n1 0 7", "line 2: expected"),
        (read_qrels, "1 0 d1 1\n1 0 d1 0", "line 2: document 'd1' already has another grade"),
        (read_run, "1 Q0 a 1 nan x", "line 1: expected"),
        (read_run, "1 Q0 a 1 2 x\n1 Q0 a 2 1 x", "line 2: document 'a' is listed twice"),
        (read_run, "1 Q0 a 1 2 x\n1 Q0 b 2 1", "line 2: expected"),
        (read_run, "1 a 0.9\n1 b 0.5", "line 1: expected a rank.*header"),
        (read_run, "1 a 1\n2 a 1\n1 b 1", "rank 1 is listed twice"),
        (read_run, "1 0 184 2\n1 0 29 2", "line 2: document '0' is listed twice"),
        (read_run, "qid,docno,score\n1,,3", "line 2: the doc_id is missing"),
        (read_run, "99999 Q0 a 1 2 x\n1e+05 Q0 a 1 2 x", "line 2: the qid 1e.05 is written as a spreadsheet"),
        (read_qrels, "1 0 c++ 1\n1 0 1.23457E+11 1", "line 2: the doc_id 1.23457E.11 .* as text"),
        (read_run, "", "found no line"),
        (read_qrels, "\n", "found no line"),
    ],
)
def test_faults_name_file_and_line(saved, read, content, message):
    with pytest.raises(ValueError, match=f"file.txt.*{message}"):
        read(saved(content) if read is read_run else [saved(content)])
