"""The calls on a text collection, for ``calls.py``."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import ltrnb
from ltrnb import sem, text, words

VOCABULARY = 50_000
N_QUERIES = 50


def write_collection(folder: Path, n_documents: int) -> None:
    """Texts of about 60 words with Zipf's frequencies, queries of three common words, and random judgements."""
    rng = np.random.default_rng(0)
    vocabulary = np.array([f"w{number}" for number in range(VOCABULARY)], object)
    frequency = 1 / np.arange(5, VOCABULARY + 5)
    ends = np.cumsum(rng.integers(20, 100, n_documents))
    texts = np.split(rng.choice(vocabulary, ends[-1], p=frequency / frequency.sum()), ends[:-1])
    queries = [rng.choice(vocabulary[:60], 3, replace=False) for _ in range(N_QUERIES)]
    judged = rng.integers(n_documents, size=(N_QUERIES, n_documents // 20))
    files = {
        "documents.tsv": (f"d{i}\t{' '.join(own)}" for i, own in enumerate(texts)),
        "queries.tsv": (f"q{i}\t{' '.join(own)}" for i, own in enumerate(queries)),
        "qrels.txt": (f"q{i} 0 d{doc} 1" for i, own in enumerate(judged) for doc in np.unique(own)),
        "run.txt": (f"q{i} Q0 d{doc} 1 {doc} x" for i, own in enumerate(judged) for doc in np.unique(own)),
    }
    folder.mkdir()
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines))


def text_calls(n_documents: int) -> dict[str, Callable[[], Any]]:
    """Write a collection into the working folder, and return the calls by name. They share its index."""
    write_collection(Path("texts"), n_documents)
    collection = ltrnb.load_collection("texts")
    lists = [text.result_list(collection, qid) for qid in list(collection.queries)[:10]]
    frames = {found.qid: found.frame for found in lists}
    found = lists[0]
    query, texts = found.query, [collection.documents[doc] for doc in found.doc_id[:100]]
    bm25, lambdamart = words.BM25(collection), words.LambdaMART(collection)
    model = sem.specification("eq5", 3)
    fitted = sem.fit(model, found.frame)
    game = words.WordGame(bm25, query, texts[0], rivals=bm25(query, texts[1:]))
    return {
        "load_collection": lambda: ltrnb.load_collection("texts"),
        "load_collection, and its index": lambda: ltrnb.load_collection("texts").index,
        "fingerprint": lambda: text.fingerprint("texts"),
        "read_run": lambda: text.read_run("texts/run.txt"),
        "Collection.retrieve": lambda: collection.retrieve("q0", 100),
        "ranking_features": lambda: text.ranking_features(collection),
        "result_lists": lambda: text.result_lists(collection),
        "running_list": lambda: text.running_list(collection),
        "sem.fit": lambda: sem.fit(model, found.frame),
        "Fit.diagram": fitted.diagram,
        "sem.compare": lambda: sem.compare({"one": fitted, "the same": fitted}),
        "sem.power": lambda: sem.power(5, n_documents),
        "sem.fit_each (10 lists)": lambda: sem.fit_each(model, frames),
        "sem.pool (10 lists)": lambda: sem.pool(list(frames.values())),
        "sem.search": lambda: sem.search(found.frame),
        "sem.held_out": lambda: sem.held_out(found.frame),
        "sem.survey (10 lists)": lambda: sem.survey(frames),
        "sem.interpret": lambda: sem.interpret(found),
        "LambdaMART": lambda: words.LambdaMART(collection),
        "explain_words, BM25": lambda: ltrnb.explain_words(bm25, query, texts[0]),
        "explain_words, LambdaMART": lambda: ltrnb.explain_words(lambdamart, query, texts[0]),
        "WordGame.evaluate": lambda: game.evaluate({name: game.explain(name) for name in words.METHODS}),
        "WordStudy": lambda: words.WordStudy("texts").summary(),
        "axiom_edits": lambda: words.axiom_edits(collection, query, texts[0]),
        "axiom_votes (100 texts)": lambda: words.axiom_votes(collection, query, texts),
        "expand_query (100 texts)": lambda: words.expand_query(collection, query, texts, bm25(query, texts)),
    }
