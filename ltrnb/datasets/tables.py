"""CSV, TSV and Parquet files with a row per query-document pair."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv
from pyarrow import parquet

from ltrnb.datasets.parsing import (
    MISSING,
    UNREADABLE,
    document_ids,
    find_header,
    identifiers,
    key,
    numbers,
    opened,
    side_file,
    side_queries,
    uncompressed,
)
from ltrnb.documents import Documents, numbered

PARQUET = (".parquet", ".pq")
# The names of each role, best first, without case, spaces or punctuation.
ROLES = {
    "query": "qid queryid searchid srchid requestid topicid groupid sessionid query querytext topic group",
    "label": "label labels relevance relevancelabel rel grade judgement judgment target clicked y",
    "document": "docid documentid docno itemid productid did pid id sku doc document url",
}
_MAY_BE_FEATURES = {"topic", "group", "y"}  # when a better name has taken the role
_RESERVED = set(" ".join(ROLES.values()).split()) - _MAY_BE_FEATURES
_OTHER_ID = re.compile(r"(?i:.*[ _.-]id|userid|index|unnamed: \d+|__index_level_\d+__|)|.*[a-z]I[dD]")
_LIKE_A_NUMBER = r"(?i)^([^\pL\d]{0,3}\d[\d.,'\pZ]*(e[-+]?\d+)?\D{0,8}|true|false|[-+]?inf)$"
_DECIMAL_COMMA = r"^-?(0,\d+|\d+,(\d{1,2}|\d{4,}))$"  # but not 1,234, which may be a thousand


def _is_id_or_label(name: str) -> bool:
    return key(name) in _RESERVED or bool(_OTHER_ID.fullmatch(name))


def _read_csv(path: Path) -> tuple[pa.Table, np.ndarray, bool]:
    """The cells as text, each row's line number, and whether the numbers have decimal commas."""
    header, sep, names = find_header(path, _RESERVED)
    if not names:
        raise ValueError(f"{path} holds no documents.")
    if side_file(path) and all(re.fullmatch(r"[-+.\deE ]+", n) or n.lower() in MISSING for n in names):
        header, names = 0, ["label", *numbered(len(names) - 1, 0)]  # LightGBM's dense layout has no header
    ragged = []

    def note(row: arrow_csv.InvalidRow) -> str:
        ragged.append(row)
        return "error" if row.text.strip(f"{sep} \t") else "skip"

    try:
        with opened(path, "rb") as file:
            table = arrow_csv.read_csv(
                file,
                arrow_csv.ReadOptions(
                    column_names=names, skip_rows=header, use_threads=False, block_size=1 << 24
                ),
                arrow_csv.ParseOptions(
                    delimiter=sep, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=note
                ),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
    except (pa.ArrowInvalid, *UNREADABLE) as error:
        if ragged and (row := ragged[-1]).text.strip(f"{sep} \t"):
            raise ValueError(
                f"{path}, line {row.number}: {row.text[:40]!r} has {row.actual_columns} fields, "
                f"but the header has {len(names)}."
            ) from error
        raise ValueError(f"Cannot read {path} as a UTF-8 table: {error}") from error
    lines = np.setdiff1d(header + 1 + np.arange(len(table) + len(ragged)), [row.number for row in ragged])
    commas = sep != "," and any(_share(column, _DECIMAL_COMMA) > 0.1 for column in table.columns)
    return table, lines, commas


def _filled(column: pa.ChunkedArray) -> np.ndarray:
    return (pc.not_equal(column, "").fill_null(False) if _is_text(column) else column.is_valid()).to_numpy()


def _is_text(column: pa.ChunkedArray) -> bool:
    return column.type == pa.string()


def _share(column: pa.ChunkedArray, pattern: str) -> float:
    """The share of a column's first known values that match; NaN if all are missing."""
    first = column.filter(pc.not_equal(column, ""))[:1000]
    known = first.filter(pc.invert(pc.is_in(pc.utf8_lower(first), pa.array(MISSING))))
    share = pc.mean(pc.match_substring_regex(known, pattern)).as_py()
    return np.nan if share is None else share


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Every kind of text as plain strings without surrounding spaces."""
    if pa.types.is_dictionary(column.type) or "string" in str(column.type).partition("<")[0]:
        return pc.utf8_trim_whitespace(column.cast(pa.string()))
    return column


def _holds_numbers(column: pa.ChunkedArray) -> bool:
    """Text counts if it is mostly numbers, even misspelt ones: they deserve an error, not silence."""
    if _is_text(column):
        return not _share(column, _LIKE_A_NUMBER) < 0.5
    kinds = (
        pa.types.is_integer,
        pa.types.is_floating,
        pa.types.is_boolean,
        pa.types.is_decimal,
        pa.types.is_null,
    )
    return any(kind(column.type) for kind in kinds)


def _read_table(path: Path, wanted: set[str]) -> Documents:
    if uncompressed(path).suffix.lower() in PARQUET:
        try:
            with opened(path, "rb") as file:
                table = parquet.read_table(file)
        except (pa.ArrowException, *UNREADABLE) as error:
            raise ValueError(f"Cannot read {path} as Parquet: {error}") from error
        unit, lines, commas = "row", 1 + np.arange(len(table)), False
    else:
        unit, (table, lines, commas) = "line", _read_csv(path)
    names = [name.strip() for name in table.column_names]
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise ValueError(f"{path} has more than one column called {repeated[0]!r}.")
    columns = dict(zip(names, table.columns))
    del table  # so that each column is freed as it is replaced
    for name in columns:
        columns[name] = _plain(columns[name])
    kept = np.flatnonzero(sum(map(_filled, columns.values()), np.zeros(len(lines))))
    if not len(kept):
        raise ValueError(f"{path} holds no documents.")

    def place(name: str) -> Callable[[int], str]:
        return lambda row: f"{path}, {unit} {lines[row]}, column {name!r}"

    def floats(name: str) -> np.ndarray:
        column = columns.pop(name)
        if not _is_text(column):
            column = column.cast(pa.string()) if pa.types.is_decimal(column.type) else column
        elif commas:
            if (row := pc.index(pc.match_substring(column, "."), True).as_py()) >= 0:
                raise ValueError(
                    f"{place(name)(row)}: {column[row]} has a point, in a file with decimal commas."
                )
            column = pc.replace_substring(column, ",", ".")
        if _is_text(column):
            return numbers(column.combine_chunks(), place(name))[kept]
        return column.cast(pa.float64(), safe=False).to_numpy()[kept]

    def text(name: str) -> pa.ChunkedArray:
        return columns.pop(name).cast(pa.string()).fill_null("").take(kept)

    free = {key(name): name for name in reversed(names) if key(name) not in wanted}
    query, label, document = (
        next((free[k] for k in role.split() if k in free), "") for role in ROLES.values()
    )
    if query:
        qid = identifiers(text(query))
        if qid.dtype == object and (qid == "").any():
            raise ValueError(f"{place(query)(kept[(qid == '').argmax()])}: the query id is missing.")
    elif side := side_file(path):
        qid = side_queries(side, len(kept))
    else:
        raise ValueError(
            f"{path} has no query column: call it qid or query_id. Its columns are {names[:12]}."
        )
    y = floats(label) if label else np.full(len(kept), np.nan)
    doc_id = document_ids(text(document)) if document else np.arange(len(kept))
    others = [name for name in columns if key(name) in wanted or not _is_id_or_label(name)]
    features = [name for name in others if _holds_numbers(columns[name])]
    if not features:
        raise ValueError(
            f"{path} has no column of numbers to use as a feature. Its columns are {names[:12]}."
        )
    if len(features) < len(others):
        left_out = [name for name in others if name not in features]
        warnings.warn(
            f"{path.name}: columns {left_out} hold no numbers, so they are not features.", stacklevel=2
        )
    X = np.empty((len(kept), len(features)))
    for j, name in enumerate(features):
        X[:, j] = floats(name)
    return Documents(X, y, qid, features, doc_id)


def read_tables(paths: Sequence[Path], n_features: int | None, wanted: Sequence[str]) -> list[Documents]:
    """Tables with the features of the first, in its order, whatever the letter case of their names."""
    splits = [_read_table(path, set(map(key, wanted)) - {""}) for path in paths]
    names = splits[0].feature_names
    if n_features not in (None, len(names)):
        raise ValueError(f"{paths[0]} has {len(names)} feature columns, but n_features is {n_features}.")
    for i, docs in enumerate(splits):
        if docs.feature_names != names:
            position = {name.lower(): j for j, name in enumerate(docs.feature_names)}
            position |= {name: j for j, name in enumerate(docs.feature_names)}
            if lacking := [name for name in names if name.lower() not in position]:
                raise ValueError(f"{paths[i]} lacks the features {lacking[:12]}, which {paths[0].name} has.")
            order = [position.get(name, position[name.lower()]) for name in names]
            splits[i] = replace(docs, X=docs.X.take(order, axis=1), feature_names=names)
    return splits
