"""Ranking data: from a user's files, from the catalogue of public datasets, or built in."""

import re
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from itertools import islice
from pathlib import Path

import joblib
import numpy as np

from ltrnb.cache import digest
from ltrnb.datasets.catalogue import BUILT_IN, TABLES, locate
from ltrnb.datasets.names import known_names
from ltrnb.datasets.parsing import open_text, side_file, uncompressed
from ltrnb.datasets.tables import read_tables
from ltrnb.documents import Dataset, Documents

__all__ = ["fingerprint", "load_dataset", "read_ranking"]


def _is_table(path: Path) -> bool:
    """By suffix; a file with any other suffix is a table if it starts with separators and has no pairs."""
    if uncompressed(path).suffix.lower() in TABLES:
        return True
    with open_text(path) as file:
        start = "".join(line.partition("#")[0] for line in islice(file, 20))
    return bool(re.search(r"\S[,;\t|]", start)) and not re.search(
        r"(?im)qid:|(^|\s)\d+:[^\s:]+(\s+\d+:|\s*$)", start
    )


def read_files(
    paths: Sequence[Path], first_id: int | None, n_features: int | None, wanted: Sequence[str] = ()
) -> list[Documents]:
    """Read files of one kind into the same columns. A ``wanted`` column is a feature, whatever its name."""
    for path in paths:
        if not path.is_file():
            raise ValueError(
                f"{path} is a folder, not a file." if path.is_dir() else f"There is no file {path}."
            )
    tables = [_is_table(path) for path in paths]
    if all(tables):
        return read_tables(paths, n_features, wanted)
    if any(tables):
        table, other = (paths[tables.index(kind)] for kind in (True, False))
        raise ValueError(f"{table} is a table but {other} is LETOR text. Give both in the same form.")
    from ltrnb.datasets.letor import read_letor  # Numba is slow to import

    splits = read_letor(paths, first_id, n_features)
    by_id = {int(name.split()[-1]): name for name in splits[0].feature_names}
    known = known_names(paths[0], max(by_id))
    return [replace(docs, feature_names=[known.get(j, name) for j, name in by_id.items()]) for docs in splits]


def read_ranking(
    path: str | Path, *, first_id: int | None = None, n_features: int | None = None
) -> Documents:
    """Read one file of query-document pairs.

    Parameters
    ----------
    path
        LETOR or SVMlight text (with ``qid:``, or with a ``.query`` file beside it), CSV, TSV or Parquet.
        It may be compressed as ``.gz``, ``.bz2``, ``.xz`` or ``.zip``.
    first_id
        The feature id of the first column of a LETOR file, 0 or 1. By default 0 only if the file uses it.
    n_features
        The number of columns, for a sparse file that lacks the last features. By default, what it shows.

    Returns
    -------
    Documents
        A row per document, in the order of the file. Labels are NaN if the file has none.
    """
    return read_files([Path(path).expanduser()], first_id, n_features)[0]


def load_dataset(
    source: str | Path, *, first_id: int | None = None, n_features: int | None = None
) -> Dataset:
    """Load training, validation and test documents with the same features.

    Parameters
    ----------
    source
        ``"apidocs"`` or ``"planted"`` (built in); ``"mq2008"``, ``"web10k"`` or ``"yahoo"`` (public); or a
        file, a fold or a folder of folds, by its path or by its name in the folder that ``LTRNB_DATA`` names.
    first_id, n_features
        As for `read_ranking`. By default, what the files show together.

    Returns
    -------
    Dataset
        A split without a file takes a fifth of the training file's queries, the same ones every time.
    """
    if source in BUILT_IN:
        return getattr(import_module(f"ltrnb.datasets.{source}"), str(source))()
    name, files = locate(source)
    splits = dict(zip(files, read_files(list(files.values()), first_id, n_features)))
    if lacking := [split for split in ("test", "valid") if split not in splits]:
        docs = splits["train"]
        queries = np.random.default_rng(0).permutation(np.sort(docs.queries))
        if len(queries) <= len(lacking):
            raise ValueError(f"{files['train']} needs at least {len(lacking) + 1} queries to be split.")
        shares = np.split(queries, max(1, round(len(queries) / 5)) * np.arange(1, len(lacking) + 1))
        splits |= {split: docs.select(share) for split, share in zip([*lacking, "train"], shares)}
    return Dataset(name, **splits)  # type: ignore[arg-type]


def fingerprint(source: str | Path) -> str:
    """A hash of all that ``load_dataset(source)`` would read, downloading it first if need be."""
    if source in BUILT_IN:
        return str(source)
    files = list(locate(source)[1].values())
    return joblib.hash((digest([*files, *filter(None, map(side_file, files))]), known_names(files[0])))
