"""A result list as a table of manifest variables, after Melucci (2019)."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np
import pandas as pd

from ltrnb.text.collection import Collection
from ltrnb.text.formats import read_run

Run = str | os.PathLike[str] | Mapping[str, Sequence[str]] | None
_COMMON_ENOUGH = 10  # documents that must hold a word before its count says much
_LONG_ENOUGH = 100  # documents in a usable list


@dataclass(frozen=True, repr=False, eq=False)
class ResultList:
    """One query's results, best first.

    Attributes
    ----------
    qid, query : the query's id and text
    terms : the query words that have columns, rarest in the collection first
    doc_id : (documents,) ids
    frame : (documents, variables)
        ``rank`` and ``length``, as natural logarithms; ``x1``, ``x2``..., the count of each term; ``c12``...,
        the smaller of two terms' counts; ``d12``..., 1 / the mean distance between their occurrences, or 0
        without both; ``qrel``, 1 if judged relevant, else 0. No query word is ever a column's name.
    labels : readable text for each column, with the real words
    """

    qid: str
    query: str
    terms: list[str]
    doc_id: np.ndarray
    frame: pd.DataFrame
    labels: dict[str, str]

    def __repr__(self) -> str:
        return f"ResultList({self.qid!r}, {len(self.frame)} documents, terms {self.terms})"


def _ranking(run: Run) -> Mapping[str, Sequence[str]] | None:
    return run if isinstance(run, Mapping) else read_run(run) if run else None


def _rows(
    collection: Collection, qid: str, depth: int, run: Mapping[str, Sequence[str]] | None
) -> np.ndarray:
    if depth < 1:
        raise ValueError(f"depth must be at least 1, not {depth}")
    if run is None:
        return collection.retrieve(qid, depth)
    listed = run.get(qid, [])[:depth]
    rows = collection.doc_ids.get_indexer(listed)
    if (rows < 0).any():
        raise ValueError(f"the run lists document {listed[rows.argmin()]!r}, which {collection.name} lacks")
    return rows


def _terms(collection: Collection, qid: str, rows: np.ndarray, max_terms: int) -> list[str]:
    if max_terms < 1:
        raise ValueError(f"max_terms must be at least 1, not {max_terms}")
    index = collection.index
    known = [term for term in collection.terms(qid) if term in index.vocabulary]
    counts = index.find(index.ids(known), rows)[0].T
    distinct = {tf.tobytes(): term for term, tf in zip(known, counts) if np.ptp(tf)}
    holders = {term: index.holders[index.vocabulary[term]] for term in distinct.values()}
    preferred = sorted(holders, key=lambda t: (max(_COMMON_ENOUGH - holders[t], 0), holders[t]))
    return sorted(preferred[:max_terms], key=holders.__getitem__)


def _proximity(text: np.ndarray, first: np.ndarray, position: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """1 / mean distance, from two terms' occurrences in reading order; ``first`` marks those of one term.

    Each occurrence adds its position once for every earlier occurrence of the other term in its text, and
    takes it away once for every later one. That sums all the distances without listing the pairs.
    """
    total = np.zeros(len(pairs))
    for own in (first, ~first):
        others = text[~own]
        start, end = (np.searchsorted(others, text[own], side) for side in ("left", "right"))
        here = np.searchsorted(position[~own], position[own])
        np.add.at(total, text[own], position[own] * ((here - start) - (end - here)))
    return np.divide(pairs, total, out=total, where=pairs > 0)


def result_list(
    collection: Collection, qid: str | int, *, depth: int = 300, max_terms: int = 4, run: Run = None
) -> ResultList:
    """Retrieve a query's documents and measure them.

    Retrieval uses the whole query. A word gets no column if its count never varies in the list, or always
    equals that of a later word. Of a long query's other words, the ``max_terms`` rarest get one; a word that
    under ten documents of the collection hold is taken only to make up the number.

    Parameters
    ----------
    depth : the most documents to keep
    run : a TREC run file, or document ids by query id, best first, to use in place of BM25
    """
    qid, ranking, index = str(qid), _ranking(run), collection.index
    collection.terms(qid)
    rows = _rows(collection, qid, depth, ranking)
    if not len(rows):
        raise ValueError(
            f"{'BM25 finds' if ranking is None else 'the run has'} no document for query {qid!r}"
        )
    terms = _terms(collection, qid, rows, max_terms)
    tf, text, term, position = index.find(index.ids(terms), rows)
    doc_id, pairs = collection.doc_ids.to_numpy()[rows], list(combinations(range(len(terms)), 2))
    columns = {
        "rank": ("log rank", np.log(np.arange(1, len(rows) + 1))),
        "length": ("log length", np.log(np.maximum(index.length[rows], 1))),
    }
    columns |= {f"x{i + 1}": (f"count of “{word}”", tf[:, i]) for i, word in enumerate(terms)}
    for i, j in pairs:
        columns[f"c{i + 1}{j + 1}"] = (f"“{terms[i]}” with “{terms[j]}”", np.minimum(tf[:, i], tf[:, j]))
    for i, j in pairs:
        both = (term == i) | (term == j)
        proximity = _proximity(text[both], term[both] == i, position[both], tf[:, i] * tf[:, j])
        columns[f"d{i + 1}{j + 1}"] = (f"“{terms[i]}” near “{terms[j]}”", proximity)
    columns["qrel"] = ("judged relevant", collection.grades(qid, doc_id) > 0)
    frame = pd.DataFrame({name: values for name, (_, values) in columns.items()}, dtype=float)
    labels = {name: label for name, (label, _) in columns.items()}
    return ResultList(qid, collection.queries[qid], terms, doc_id, frame, labels)


def _usable(
    collection: Collection, qids: Sequence[str], depth: int, max_terms: int, run: Run
) -> Iterator[ResultList]:
    ranking, found = _ranking(run), False
    shortest, fewest = min(depth, _LONG_ENOUGH), min(max_terms, 2)
    for qid in qids:
        rows = _rows(collection, qid, depth, ranking)
        if len(rows) >= shortest and len(_terms(collection, qid, rows, max_terms)) >= fewest:
            found = True
            yield result_list(collection, qid, depth=depth, max_terms=max_terms, run=ranking)
    if not found:
        raise ValueError(
            f"no query of {collection.name} has {shortest} results{'' if ranking is None else ' in the run'} "
            f"and {fewest} words whose counts vary among them"
        )


def result_lists(
    collection: Collection,
    *,
    n_queries: int | None = 30,
    seed: int = 0,
    depth: int = 300,
    max_terms: int = 4,
    run: Run = None,
) -> list[ResultList]:
    """The lists of a seeded sample of usable queries, or of all of them if ``n_queries`` is None.

    A usable query has two terms and 100 results (``depth``, if that is less). A larger sample begins with
    the smaller one. The other options are those of `result_list`.
    """
    qids = np.random.default_rng(seed).permutation(sorted(collection.queries)).tolist()
    return list(islice(_usable(collection, qids, depth, max_terms, run), n_queries))


def running_list(collection: Collection, run: Run = None) -> ResultList:
    """The list that the chapters use as their example. How well any model fits it plays no part.

    It belongs to the shortest query that has four terms, 300 results, five relevant ones among them and no
    constant column, or else to the one that comes closest.
    """

    def shortfall(found: ResultList) -> tuple[int, int, int, int]:
        constant = int((np.ptp(found.frame.to_numpy(), axis=0) == 0).sum())
        return (
            4 - len(found.terms),
            max(5 - int(found.frame["qrel"].sum()), 0),
            300 - len(found.frame),
            constant,
        )

    def promise(qid: str) -> tuple[bool, int, str]:
        relevant = sum(grade > 0 for grade in collection.qrels.get(qid, {}).values())
        return relevant < 5, len(collection.queries[qid]), qid

    tried = []
    for found in islice(_usable(collection, sorted(collection.queries, key=promise), 300, 4, run), 300):
        tried.append(found)
        if not any(shortfall(found)):
            break
    return min(tried, key=shortfall)
