"""The usual engines' formulas (chapter 32, notebooks/32_engine.ipynb).

Each adds up one part for every query word. A document of L words holds the word x times, n of the collection's N
documents hold it, and it makes up a share p of the collection's words.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product

import numpy as np
import Stemmer
from scipy import sparse

from ltrnb.text.index import Index

STEMMERS = ("", "english", "porter")  # none, and Snowball's names for the two versions of Porter's
IDF = {
    "lucene": lambda n, N: np.log(1 + (N - n + 0.5) / (n + 0.5)),
    "robertson": lambda n, N: np.log(np.maximum((N - n + 0.5) / (n + 0.5), 1)),
    "plain": lambda n, N: np.log(N / n),
    "plus one": lambda n, N: 1 + np.log((N + 1) / (n + 1)),
}
TF: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "x": lambda x: x,
    "√x": np.sqrt,
    "ln(1 + x)": np.log1p,
    "1 + ln x": lambda x: np.log(np.maximum(x, 1)) + (x > 0),
}
STEPS = (1 / 1.4, 1 / 1.1, 1 / 1.03, 1.03, 1.1, 1.4)  # the factors by which the search tunes a constant


def stems(words: list[str], stemmer: str) -> list[str]:
    return Stemmer.Stemmer(stemmer, 0).stemWords(words) if stemmer else words


@lru_cache(maxsize=len(STEMMERS))
def _stem_counts(
    index: Index, stemmer: str
) -> tuple[dict[str, int], sparse.csr_array, np.ndarray, np.ndarray]:
    """Each stem's column, the counts (documents, stems), and each stem's n and p."""
    columns: dict[str, int] = {}
    column_of_word = np.array(
        [columns.setdefault(s, len(columns)) for s in stems(list(index.vocabulary), stemmer)]
    )
    to_stems = sparse.eye_array(len(columns), dtype=np.float32, format="csr")[column_of_word]
    counts = (index.counts @ to_stems).tocsr()
    shares = np.bincount(column_of_word, index.collection_frequency) / index.length.sum()
    return columns, counts, np.bincount(counts.indices), shares


class Statistics:
    """What the formulas need to know of some documents and query words, after stemming.

    A word that the collection lacks has the count 0, and adds the same to every score.
    """

    def __init__(self, index: Index, rows: np.ndarray, words: list[str], stemmer: str) -> None:
        columns, counts, self.holders, shares = _stem_counts(index, stemmer)
        self.stems = stems(words, stemmer)
        self.known = np.array([stem in columns for stem in self.stems], dtype=bool)
        own = np.array([columns.get(stem, 0) for stem in self.stems], dtype=int)
        self.vectors = counts[rows].astype(float)
        self.x = self.vectors[:, own].toarray() * self.known
        self.n = self.holders[own]
        self.p = shares[own]
        self.N = len(index.length)
        self.L = np.maximum(index.length[rows], 1)[:, None]
        self.mean_length = index.length.mean()

    def norm(self, tf: str, idf: str) -> np.ndarray:
        """The Euclidean length of each document's TF-IDF vector, over all its words."""
        weights = TF[tf](self.vectors.data) * IDF[idf](self.holders[self.vectors.indices], self.N)
        rows = np.repeat(np.arange(len(self.x)), np.diff(self.vectors.indptr))
        squares = np.bincount(rows, weights**2, minlength=len(self.x))
        return np.sqrt(np.where(squares > 0, squares, 1))[:, None]


@dataclass(frozen=True)
class BM25:
    """idf (k + 1) x / (x + k (1 - b + b L / mean L))"""

    k: float
    b: float
    idf: str
    name = "BM25"

    def parts(self, s: Statistics) -> np.ndarray:
        damping = self.k * (1 - self.b + self.b * s.L / s.mean_length)
        return IDF[self.idf](s.n, s.N) * (self.k + 1) * s.x / (s.x + damping)

    def nearby(self) -> Iterator["BM25"]:
        """With k from 0.2 to 4: beyond that, BM25 turns into TF-IDF."""
        for k, b in product((1, *STEPS), (0, -0.15, -0.04, -0.01, 0.01, 0.04, 0.15)):
            if 0.2 <= self.k * k <= 4 and (0.1 <= self.b + b <= 1 or b == 0):
                yield replace(self, k=self.k * k, b=self.b + b)
        yield from (replace(self, b=b) for b in (0, 0.5, 1))
        yield from (replace(self, idf=idf) for idf in IDF)


@dataclass(frozen=True)
class Dirichlet:
    """Query likelihood, ln((x + μ p) / (L + μ)), less the constant ln p."""

    mu: float
    name = "query likelihood"

    def parts(self, s: Statistics) -> np.ndarray:
        return np.log((s.x / s.p + self.mu) / (s.L + self.mu)) * s.known

    def nearby(self) -> Iterator["Dirichlet"]:
        return (replace(self, mu=self.mu * step) for step in STEPS if 5 < self.mu * step < 20_000)


class LuceneDirichlet(Dirichlet):
    """The same, but no part falls below 0."""

    def parts(self, s: Statistics) -> np.ndarray:
        return np.maximum(super().parts(s), 0)


@dataclass(frozen=True)
class JelinekMercer:
    """Query likelihood, ln((1 - λ) x / L + λ p), less the constant ln(λ p). ``odds`` is (1 - λ) / λ."""

    odds: float
    name = "query likelihood"

    def parts(self, s: Statistics) -> np.ndarray:
        return np.log1p(self.odds * s.x / s.L / s.p)

    def nearby(self) -> Iterator["JelinekMercer"]:
        return (replace(self, odds=self.odds * step) for step in STEPS if 0.04 < self.odds * step < 25)


@dataclass(frozen=True)
class TfIdf:
    """tf(x) idf / norm. The idf is ``squared`` if the query's words are weighted by it too."""

    tf: str
    idf: str
    squared: bool
    norm: str
    name = "TF-IDF"

    def parts(self, s: Statistics) -> np.ndarray:
        weights = TF[self.tf](s.x) * IDF[self.idf](s.n, s.N) ** (2 if self.squared else 1)
        if self.norm == "cosine":
            return weights / s.norm(self.tf, self.idf)
        return weights / {"1": 1, "√L": np.sqrt(s.L), "L": s.L}[self.norm]

    def nearby(self) -> Iterator["TfIdf"]:
        """Those that differ in one choice."""
        for other in _TF_IDFS:
            if sum(vars(other)[choice] != own for choice, own in vars(self).items()) == 1:
                yield other


Formula = BM25 | Dirichlet | JelinekMercer | TfIdf

_TF_IDFS = [
    TfIdf(*own) for own in product(TF, ("plain", "plus one"), (False, True), ("1", "√L", "L", "cosine"))
]
USUAL: list[Formula] = [
    *(BM25(k, b, "lucene") for k, b in product((1.2, 0.6, 2.0), (0.75, 0.4, 1.0, 0.0))),
    *(kind(25 * 2**i) for kind, i in product((Dirichlet, LuceneDirichlet), range(8))),
    *(JelinekMercer(odds) for odds in (0.1, 0.4, 2, 9)),
    *_TF_IDFS,
]
