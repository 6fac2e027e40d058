"""One interface to every kind of ranker."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from ltrnb.documents import Documents, numbered
from ltrnb.rankers.trees import NoBoxes, Trees


def stored_name(name: str) -> str:
    """A feature's name without the characters that LightGBM or XGBoost cannot store."""
    return re.sub(r'[\s",:\[\]{}<]', "_", name)


def are_names(names: Sequence[str]) -> bool:
    """False for the placeholders that this package, pandas and LightGBM give to numbered features."""
    return not all(re.fullmatch(r"(feature[ _]|Column_)?\d+", name) for name in names)


def find_columns(wanted: Sequence[str], given: Sequence[str], owner: str, holder: str) -> np.ndarray:
    """For each wanted feature, its column among the given: by name if both have names, else by position."""
    if not (are_names(wanted) and are_names(given)):
        if len(wanted) != len(given):
            raise ValueError(
                f"{owner} has {len(wanted)} features, but there are {len(given)} in {holder}. If a sparse "
                "file hides its first or last features, read it with first_id= and n_features=."
            )
        return np.arange(len(wanted))
    want, have = (pd.Index([stored_name(name) for name in names]) for names in (wanted, given))
    if want.equals(have):
        return np.arange(len(wanted))
    if sorted(want) != sorted(have) or have.has_duplicates:
        raise ValueError(
            f"{owner} has {len(want)} features and there are {len(have)} in {holder}, but their names do not "
            f"match one to one. Missing from {holder}: {list(want.difference(have))[:5]}; "
            f"only in {holder}: {list(have.difference(want))[:5]}."
        )
    return have.get_indexer(want)


def _no_trees() -> Trees:
    raise NoBoxes("it is a plain function")


@dataclass(frozen=True, eq=False, repr=False)
class Ranker:
    """A function from rows to scores, with what is known of its insides.

    Attributes
    ----------
    score : takes a (rows, features) array, in the order of ``feature_names``
    feature_names : None if the ranker does not know its features
    categorical : the columns that hold category codes
    booster : the LightGBM or XGBoost model, if there is one
    """

    score: Callable[[np.ndarray], Any]
    feature_names: list[str] | None = None
    categorical: tuple[int, ...] = ()
    booster: Any = None
    make_trees: Callable[[], Trees] = _no_trees
    absent: float = 0.0  # what an entry left out of a sparse row stands for
    categories: list[list[Any]] = field(default_factory=list)  # of the DataFrame that it was trained on

    def __repr__(self) -> str:
        source = type(self.booster).__module__.split(".")[0] if self.booster else "function"
        return (
            f"Ranker({source}, {len(self.feature_names) if self.feature_names else 'any number of'} features)"
        )

    @cached_property
    def trees(self) -> Trees | None:
        """The leaf boxes, or None if the score is not a sum of leaf values."""
        try:
            return self.make_trees()
        except NoBoxes:
            return None

    def need_trees(self, purpose: str) -> Trees:
        """The leaf boxes, or an error that says why there are none."""
        try:
            return self.trees or self.make_trees()
        except NoBoxes as reason:
            raise ValueError(f"{purpose} needs a sum of trees, and this ranker is none: {reason}.") from None

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """Scores of a plain array whose columns are already in the ranker's order."""
        scores = np.asarray(self.score(X) if len(X) else [], float)
        if scores.size != len(X):
            raise ValueError(f"The ranker must give one score per row, not {scores.shape} for {len(X)} rows.")
        if not np.isfinite(scores).all():
            raise ValueError("The ranker gave a score that is NaN or infinite.")
        return scores.ravel()

    def predict(self, documents: Any) -> np.ndarray:
        """(documents,) scores of Documents, a DataFrame, an array or a sparse matrix."""
        docs = self.read(documents)
        return self.aligned(docs.feature_names)(docs.X)

    def save(self, path: str | Path) -> None:
        """Write the model in its library's own format, which ``load_ranker`` reads."""
        if self.booster is None:
            raise ValueError("Only a LightGBM or XGBoost model can be saved.")
        self.booster.save_model(path)

    def read(self, source: Any, qid: Any = None) -> Documents:
        """Documents as this ranker sees them. Where no query ids are known, ``qid`` holds None."""
        if isinstance(source, pd.Series):
            source = source.to_frame().T
        if isinstance(source, pd.DataFrame):
            docs = self._read_frame(source)
        elif isinstance(source, Documents):
            docs = source
            if any(levels != list(range(len(levels))) for levels in self.categories):
                raise ValueError(
                    "The model was trained on pandas categories: pass a DataFrame that has them."
                )
        elif sparse.issparse(source):
            entries, docs = source.tocoo(), _bare(source.toarray())
            absent = np.ones(source.shape, bool)
            absent[entries.row, entries.col] = False
            docs = replace(docs, absent=absent)
        else:
            docs = _bare(source)
        X = docs.X if docs.absent is None or self.absent == 0 else np.where(docs.absent, self.absent, docs.X)
        qid = docs.qid if qid is None else np.asarray(qid)
        if qid.shape != (len(X),):
            raise ValueError(f"qid must have one entry for each of the {len(X)} documents, not {qid.shape}.")
        return replace(docs, X=X, qid=qid, absent=None)

    def _read_frame(self, frame: pd.DataFrame) -> Documents:
        frame = frame.set_index([name for name in ("qid", "doc_id") if name in frame] or frame.index)
        coded = frame.select_dtypes("category").columns
        if len(coded) != len(self.categories):
            raise ValueError(
                f"The DataFrame has {len(coded)} columns of pandas categories and the ranker "
                "knows the levels "
                f"of {len(self.categories)}. Pass the columns as in training, or an array of their codes."
            )
        order = [stored_name(name) for name in self.feature_names or []]
        if len(coded) and are_names(order):
            columns = find_columns(order, [str(name) for name in frame], "The model", "the documents")
            coded = frame.iloc[:, columns].select_dtypes("category").columns
        for name, levels in zip(coded, self.categories):
            frame[name] = frame[name].cat.set_categories(levels).cat.codes.replace(-1, np.nan)
        if text := [name for name in frame if not pd.api.types.is_numeric_dtype(frame[name].infer_objects())]:
            raise ValueError(f"Features must be numbers, and these columns are not: {text[:5]}.")
        docs = _bare(frame.to_numpy(float, na_value=np.nan))
        ids = {
            n: frame.index.get_level_values(n).to_numpy() for n in ("qid", "doc_id") if n in frame.index.names
        }
        return replace(docs, feature_names=[str(name) for name in frame], **ids)

    def aligned(self, names: Sequence[str]) -> Self:
        """This ranker for arrays whose columns have these names."""
        columns = find_columns(self.feature_names or names, names, "The model", "the documents")
        if (columns == np.arange(len(names))).all():
            return self
        return replace(
            self,
            score=lambda X: self.score(X[:, columns]),
            feature_names=list(names),
            categorical=tuple(int(columns[j]) for j in self.categorical),
            make_trees=lambda: (self.trees or self.make_trees()).reordered(columns),
        )


def _bare(array: Any) -> Documents:
    X = np.atleast_2d(np.asarray(array, float))
    if X.ndim != 2 or X.shape[1] == 0:
        raise ValueError(f"Documents must have the shape (rows, features), not {X.shape}.")
    return Documents(
        X, np.full(len(X), np.nan), np.full(len(X), None), numbered(X.shape[1]), np.arange(len(X))
    )
