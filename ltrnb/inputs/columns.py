"""Matching columns by name or by position."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ltrnb.documents import Documents, suggestion

_NUMBERED = re.compile(r"(?:feature[ _]|column[ _])?(\d+)", re.IGNORECASE)


@lru_cache(maxsize=20_000)
def stored_name(name: str) -> str:
    """A feature's name without the characters that LightGBM or XGBoost cannot store."""
    return re.sub(r'[\s",:\[\]{}<]', "_", name)


def numbers_in(names: Sequence[str]) -> list[int]:
    """The numbers of features that have only numbers, as this package and pandas name them; else empty."""
    return list(_numbers_in(tuple(names)))


@lru_cache(maxsize=16)
def _numbers_in(names: tuple[str, ...]) -> tuple[int, ...]:
    found = [_NUMBERED.fullmatch(name) for name in names]
    return tuple(int(match[1]) for match in found if match) if all(found) else ()


def are_names(names: Sequence[str]) -> bool:
    """False for features that have only numbers."""
    return bool(names) and not numbers_in(names)


def match_names(wanted: Sequence[str], given: Sequence[str]) -> np.ndarray:
    """For each wanted name, its place among the given, or -1.

    Names that have no exact partner match as a model file stores them, "a_b" for "a b", and then in any letter case.
    """
    if list(wanted) == list(given):
        return np.arange(len(wanted))
    places = np.full(len(wanted), -1)
    free = dict(enumerate(given))
    for spelt in (str, stored_name, lambda name: stored_name(name).casefold()):
        offered = {spelt(name): j for j, name in free.items()}
        times_offered = Counter(map(spelt, free.values()))
        asked = {i: spelt(wanted[i]) for i in np.flatnonzero(places < 0).tolist()}
        times_asked = Counter(asked.values())
        for i, name in asked.items():
            if times_offered[name] == times_asked[name] == 1:
                places[i] = offered[name]
                del free[offered[name]]
    return places


def lacking(wanted: Sequence[str], given: Sequence[str], owner: str, holder: str) -> ValueError:
    """The error for names that have no partner."""
    missing = [name for name, place in zip(wanted, match_names(wanted, given)) if place < 0]
    spare = [name for name, place in zip(given, match_names(given, wanted)) if place < 0]
    hint = f" {suggestion(missing[0], spare)}" if missing and spare else ""
    return ValueError(
        f"{owner} has {len(wanted)} features, and {len(missing)} of them are missing from {holder}, "
        f"or are there twice: {missing[:5]}.{hint}"
    )


def find_columns(wanted: Sequence[str], given: Sequence[str], owner: str, holder: str) -> np.ndarray:
    """For each wanted feature, its column among the given: by name, or by position if a side has no names."""
    columns = match_names(wanted, given)
    if (columns >= 0).all():
        return columns
    if are_names(wanted) and are_names(given):
        raise lacking(wanted, given, owner, holder)
    if len(wanted) != len(given):
        raise ValueError(f"{owner} has {len(wanted)} features, but there are {len(given)} in {holder}.")
    return np.arange(len(wanted))


def take(docs: Documents, columns: Sequence[int] | np.ndarray, names: Sequence[str] = ()) -> Documents:
    """The documents with these columns only, under their own names or else these."""
    whole = np.array_equal(columns, np.arange(docs.X.shape[1]))
    old = docs.feature_names if whole else [docs.feature_names[j] for j in columns]
    names = names or old
    if whole and list(names) == docs.feature_names:
        return docs
    return replace(
        docs,
        X=docs.X if whole else docs.X.take(columns, axis=1),
        absent=docs.absent if whole or docs.absent is None else docs.absent.take(columns, axis=1),
        feature_names=list(names),
        levels={new: docs.levels[name] for new, name in zip(names, old) if name in docs.levels},
    )


def columns_as(names: list[str], docs: Documents, holder: str) -> Documents:
    """The documents with their features in the order of ``names``, checked for what no method can use."""
    docs = take(docs, find_columns(names, docs.feature_names, "The model", holder), names)
    if len(docs) == 0:
        raise ValueError(f"There is no row in {holder}.")
    if (infinite := np.isinf(docs.X)).any():
        row, j = np.unravel_index(infinite.argmax(), infinite.shape)
        raise ValueError(
            f"In {holder}, {names[j]} is infinite for {row_name(docs, int(row))}. Clip it, or use NaN."
        )
    return replace(docs, X=np.ascontiguousarray(docs.X, float))


def row_name(docs: Documents, row: int) -> str:
    """How an error refers to a row."""
    if docs.qid[row] is None:
        return f"row {row}"
    name = f"document {docs.doc_id[row]} of query {docs.qid[row]}"
    return name if name.isprintable() else repr(name)[1:-1]
