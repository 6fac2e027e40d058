"""From text to words, and an index that counts, locates and scores them."""

import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, count, repeat
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

# Python's \w leaves out combining marks, which would cut Hindi or Arabic words apart.
MARKS = "".join(c for c in map(chr, range(0x300, 0x2000)) if unicodedata.category(c).startswith("M"))
MARKS += "\u3099\u309a"  # the voicing marks of Japanese
# Chinese characters and hiragana are written without spaces. As in Lucene, each counts as a word.
IDEOGRAPHS = "\u3041-\u3096\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufad9\U00020000-\U000323af"
_IDEOGRAPH = re.compile(f"[{IDEOGRAPHS}]")
_WORD = re.compile(rf"\w[\w{MARKS}]*(?:\+\+|#(?!\w))?")
# The endings of "it's", "don't" and "I'd". Alone, the same letters are words: "vitamin D", "t test".
_ENDING = re.compile(r"(?<=\w)['\u2019](?:[dmst]|ll|re|ve)\b")
K1 = 1.2  # how slowly BM25 saturates with a word's count
B = 0.75  # how much it holds a text's length against it


@cache
def _stop_words() -> frozenset[str]:
    from bm25s.stopwords import STOPWORDS_EN_PLUS

    logging.getLogger("bm25s").setLevel(logging.WARNING)  # it sets itself to DEBUG when imported
    return frozenset(word for word in STOPWORDS_EN_PLUS if len(word) > 1 or word in ("a", "i"))


def words(text: str) -> list[str]:
    """The words of a text in lower case, without English stop words and without stemming.

    Parameters
    ----------
    text : str
        Any text. Each Chinese character or hiragana in it counts as a word.

    Returns
    -------
    list of str
        The words in reading order, with their repeats.

    Examples
    --------
    >>> from ltrnb.text import words
    >>> words("A naïve rank_order in C++")
    ['naïve', 'rank', 'order', 'c++']
    """
    stop = _stop_words()
    plain = unicodedata.normalize("NFKC", text).lower().replace("_", " ")
    if not plain.isascii():
        plain = _IDEOGRAPH.sub(r" \g<0> ", plain)
    if "'" in plain or "\u2019" in plain:
        plain = _ENDING.sub("", plain)
    found = _WORD.findall(plain)
    return [word for word in found if word not in stop]


def distinct_words(text: str) -> list[str]:
    """Each of a text's `words` once, in order: a query's terms."""
    return list(dict.fromkeys(words(text)))


class Matches(NamedTuple):
    """How often some terms occur in some texts, and each occurrence in reading order."""

    counts: np.ndarray  # (texts, terms)
    text: np.ndarray  # (occurrences,) in which text
    term: np.ndarray  # (occurrences,) of which term
    position: np.ndarray  # (occurrences,) where, in the texts laid end to end

    def proximity(self) -> np.ndarray:
        """For each text, 1 / the least distance between two different terms, or 0 without two."""
        neighbours = (np.diff(self.text) == 0) & (np.diff(self.term) != 0)
        closest = np.zeros(len(self.counts))
        np.maximum.at(closest, self.text[1:][neighbours], 1 / np.diff(self.position)[neighbours])
        return closest


def _matches(term_at: np.ndarray, length: np.ndarray, n_terms: int) -> Matches:
    """``term_at`` says which term stands at each position, with -1 for any other word."""
    position = np.flatnonzero(term_at >= 0)
    text = np.searchsorted(np.cumsum(length), position, side="right")
    term = term_at[position]
    counts = np.bincount(text * n_terms + term, minlength=len(length) * n_terms)
    return Matches(counts.reshape(len(length), n_terms), text, term, position)


def match(terms: Sequence[str], texts: Sequence[list[str]]) -> tuple[Matches, np.ndarray]:
    """Count and locate terms in new texts, each given as its ``words``. Returns the matches and the texts' lengths."""
    number = {term: j for j, term in enumerate(terms)}
    term_at = np.fromiter(map(number.get, chain.from_iterable(texts), repeat(-1)), int)
    length = np.array([len(text) for text in texts], int)
    return _matches(term_at, length, len(terms)), length


class Index:
    """The words of some texts. A text is known by its row, and positions count indexed words only."""

    def __init__(self, texts: Iterable[str]) -> None:
        number: dict[str, int] = defaultdict(count().__next__)  # a new word gets the next number
        each = [np.fromiter(map(number.__getitem__, words(text)), np.int32) for text in texts]
        self.vocabulary = dict(number)
        self.length = np.array([len(own) for own in each])
        self._tokens = np.concatenate(each)  # the texts laid end to end
        self._starts = np.append(0, np.cumsum(self.length))
        ones = np.ones(len(self._tokens), np.float32)
        self.counts = csr_array((ones, self._tokens, self._starts), (len(each), len(number))).tocsc()
        self.counts.sum_duplicates()  # (texts, words): a column is a word's posting list
        self.collection_frequency = np.bincount(self._tokens)
        self.document_frequency = np.diff(self.counts.indptr)
        self.idf = self._idf(self.document_frequency)
        self._mean_length = self.length.mean() or 1

    def ids(self, terms: Iterable[str]) -> list[int]:
        """The numbers of those ``terms`` that some text holds."""
        return [self.vocabulary[term] for term in terms if term in self.vocabulary]

    def bm25(self, ids: list[int]) -> np.ndarray:
        """Every text's BM25 score for a query."""
        scores = np.zeros(len(self.length))
        for word in ids:
            postings = slice(self.counts.indptr[word], self.counts.indptr[word + 1])
            rows, counts = self.counts.indices[postings], self.counts.data[postings, None]
            scores[rows] += self.idf[word] * self.saturation(counts, self.length[rows])[:, 0]
        return scores

    def find(self, ids: list[int], rows: np.ndarray) -> Matches:
        """Count and locate some words in some texts. A word whose number is -1 occurs nowhere."""
        which = np.full(len(self.vocabulary) + 1, -1, dtype=np.int32)
        which[ids] = range(len(ids))
        spans = zip(self._starts[rows].tolist(), self._starts[rows + 1].tolist())
        term_at = which.take(np.concatenate([self._tokens[start:end] for start, end in spans]))
        return _matches(term_at, self.length[rows], len(ids))

    def _idf(self, frequency: np.ndarray) -> np.ndarray:
        return np.log1p((len(self.length) - frequency + 0.5) / (frequency + 0.5))

    def idf_of(self, terms: Iterable[str]) -> np.ndarray:
        """The IDF of each term, also of one that no text holds."""
        ids = [self.vocabulary.get(term) for term in terms]
        return self._idf(np.array([0 if i is None else self.document_frequency[i] for i in ids]))

    def idf_of_any(self, groups: Iterable[list[int]]) -> np.ndarray:
        """The IDF of each group of words, such as the forms of one stem, if they counted as one word."""
        return self._idf(np.array([np.count_nonzero(self.bm25(ids)) for ids in groups]))

    def saturation(self, counts: np.ndarray, length: np.ndarray) -> np.ndarray:
        """BM25's tf / (tf + k1 (1 - b + b L / mean L)), for (texts, terms) counts in texts of lengths L."""
        relative = length[:, None] / self._mean_length
        return counts / (counts + K1 * (1 - B + B * relative))
