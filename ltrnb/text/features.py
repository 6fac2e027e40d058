"""LETOR-like features for the documents that BM25 retrieves from any collection."""

import numpy as np
from tqdm import tqdm

from ltrnb.documents import Documents
from ltrnb.text.collection import Collection
from ltrnb.text.index import Index

KINDS = ("coverage", "TF", "TF·IDF", "length", "BM25", "language model", "proximity")


def _field_features(index: Index, terms: list[str], rows: np.ndarray) -> list[np.ndarray]:
    """A column for each of ``KINDS``."""
    ids, length = index.ids(terms), index.length[rows]
    tf, text, term, position = index.find(ids, rows)
    prior = index.length.mean()
    smoothed = (tf + prior * index.occurrences[ids] / index.length.sum()) / (length[:, None] + prior)
    neighbours = (np.diff(text) == 0) & (np.diff(term) != 0)
    proximity = np.zeros(len(rows))
    np.maximum.at(proximity, text[1:][neighbours], 1 / np.diff(position)[neighbours])
    coverage, likelihood = (tf > 0).sum(1) / len(terms), np.log(smoothed).sum(1)
    return [coverage, tf.sum(1), tf @ index.idf[ids], length, index.bm25(ids)[rows], likelihood, proximity]


def ranking_features(collection: Collection, *, depth: int = 30) -> Documents:
    """Turn a text collection into ranking data.

    A query's list is BM25's top ``depth``; the judgements play no part in choosing it. Each field, and the
    whole document, gives seven features, named like ``BM25 (title)``:

    - coverage, the share of the query's words that the field holds;
    - TF and TF·IDF, the count of those words, plain and weighted by rarity;
    - length, in indexed words, and BM25;
    - language model, the query's log-likelihood, Dirichlet-smoothed by one field of average length;
    - proximity, 1 / the least distance between two different query words, or 0 without two.

    Returns
    -------
    Documents
        ``X`` is (query-document pairs, 7 * (fields + 1)). A query that matches nothing has no rows.
    """
    indexes = {name: Index(texts) for name, texts in collection.fields.items()} | {"whole": collection.index}
    lists = []
    for qid in tqdm(collection.queries, desc="features", delay=2, leave=False, disable=None):
        rows, terms = collection.retrieve(qid, depth), collection.terms(qid)
        if len(rows):
            X = np.column_stack(
                [c for index in indexes.values() for c in _field_features(index, terms, rows)]
            )
            doc_id = collection.doc_ids.to_numpy()[rows]
            lists.append((X, collection.grades(qid, doc_id), np.full(len(rows), qid, dtype=object), doc_id))
    if not lists:
        raise ValueError(f"no query of {collection.name} shares a word with a document")
    X, y, qids, doc_id = map(np.concatenate, zip(*lists))
    return Documents(X, y, qids, [f"{kind} ({name})" for name in indexes for kind in KINDS], doc_id)
