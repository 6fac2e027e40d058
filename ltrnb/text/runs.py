"""Runs and judgements as frames, from files, from other frames, or from dictionaries."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ltrnb.files import PARQUET, UNREADABLE
from ltrnb.inputs.tables import arrow_column, is_frame
from ltrnb.text.formats import query_id
from ltrnb.text.run_files import JUDGEMENTS, RUN, Kind, find_headings, read_columns

TEXT = pd.StringDtype("pyarrow")
MAX_BYTES = 4 * 10**9  # about 100 million lines


def _ids(column: Any) -> Any:
    """Ids as text, where 7.0 is 7, and a missing one is empty."""
    if pa.types.is_floating(column.type) and pc.all(pc.equal(column, pc.floor(column))).as_py():
        column = column.cast(pa.int64())
    ids = pc.ascii_trim_whitespace(column.cast(pa.large_string()).fill_null(""))
    if pc.all(pc.ends_with(ids, ".0")).as_py():
        return pc.replace_substring_regex(ids, r"^(\d+)\.0$", r"\1")
    return ids


def _first_rounded(ids: Any) -> int:
    """The place of the first id like 1.23457E+11, or -1."""
    if not pc.any(pc.match_substring(ids, "+")).as_py():  # much faster than the pattern
        return -1
    return int(pc.index(pc.match_substring_regex(ids, r"^\d(\.\d+)?[eE]\+\d+$"), True).as_py())


def _numbers(column: Any) -> np.ndarray:
    """NaN stands for whatever is no number."""
    try:
        return column.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowException:
        return pd.to_numeric(column.to_pandas(), errors="coerce").to_numpy(float)


def _typed(where: str, lines: np.ndarray, columns: dict[str, Any], kind: Kind) -> pa.Table:
    """The ids as text and the rest as numbers, checked. The first of the kind's numbers is the one that counts."""
    typed = {name: _ids(columns[name]) for name in ("qid", "doc_id")}
    for name, ids in typed.items():
        if (row := pc.index(ids, "").as_py()) >= 0:
            raise ValueError(f"{where} {lines[row]}: the {name} is missing")
        if (row := _first_rounded(ids)) >= 0:
            raise ValueError(
                f"{where} {lines[row]}: the {name} {ids[row]} is written as a spreadsheet writes a long number, which "
                "can lose digits. Save the ids as text."
            )
    numbers = {name: _numbers(columns[name]) for name in kind.numbers if name in columns}
    name, values = next(iter(numbers.items()))
    wrong = ~np.isfinite(values)
    example = "2 or -0.5"
    if name == "rank":
        wrong |= (values < 0) | (values != np.floor(values))
        example = "1, 2, 3 (if these are scores, say so in a header)"
    if wrong.any():
        row = wrong.argmax()
        found = columns[name][row].as_py()
        raise ValueError(f"{where} {lines[row]}: expected a {name} written like {example}, found {found!r}")
    return pa.table({**typed, **numbers, "line": lines})


def _as_frame(source: Any, name: str, kind: Kind) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        levels = [level for level in source.index.names if level is not None and level not in source]
        return source.reset_index(levels) if levels else source
    if is_frame(source):
        return pa.table(source).to_pandas()
    if isinstance(source, Mapping) and all(isinstance(own, Mapping) for own in source.values()):
        rows = [(qid, *item) for qid, own in source.items() for item in own.items()]
        return pd.DataFrame(rows, columns=["qid", "doc_id", kind.numbers[0]])
    if isinstance(source, Mapping) and kind is RUN and all(isinstance(own, list) for own in source.values()):
        ranked = [(qid, *item) for qid, own in source.items() for item in enumerate(own, 1)]
        return pd.DataFrame(ranked, columns=["qid", "rank", "doc_id"])
    raise ValueError(
        f"{name} must be a file, a data frame or {{query: {{document: {kind.numbers[0]}}}}}, "
        f"not this {type(source).__name__}."
    )


def _read(source: Any, name: str, kind: Kind) -> tuple[pd.DataFrame, str]:
    """The rows as they come, each with its ``line``; and the words that lead up to a line in a message."""
    if isinstance(source, str | os.PathLike):
        source, name = Path(source).expanduser(), str(source)
        if source.is_file() and source.stat().st_size > MAX_BYTES:
            raise ValueError(f"{name} is over {MAX_BYTES / 1e9:g} GB. Keep a sample of its queries.")
        if source.suffix.lower() in PARQUET:
            try:
                source = pd.read_parquet(source)
            except (*UNREADABLE, pa.ArrowException) as error:
                raise ValueError(f"Cannot read {name}: {error}") from error

    parts = []
    where = f"{name}, line" if isinstance(source, Path) else f"{name}, row"
    if isinstance(source, Path):
        parts = [_typed(where, lines, columns, kind) for lines, columns in read_columns(source, kind)]
    elif len(frame := _as_frame(source, name, kind)):
        places = find_headings(list(frame), kind)
        if not places:
            raise ValueError(
                f"{name} needs columns for the query, the document and the {' or '.join(kind.numbers)}, such as "
                f"qid, doc_id and {kind.numbers[0]}. It has {list(frame)[:12]}."
            )
        columns = {column: arrow_column(frame.iloc[:, place]) for column, place in places.items()}
        parts = [_typed(where, np.arange(1, len(frame) + 1), columns, kind)]
    nothing = dict.fromkeys(["qid", "doc_id", kind.numbers[0]], pa.array([], pa.string()))
    table = pa.concat_tables(parts or [_typed(where, np.arange(0), nothing, kind)])

    coded = table["qid"].combine_chunks().dictionary_encode()
    codes, qids = pd.factorize(pd.Index([query_id(qid) for qid in coded.dictionary.to_pylist()], dtype=TEXT))
    rows = table.drop_columns("qid").combine_chunks().to_pandas(types_mapper={pa.large_string(): TEXT}.get)
    rows.insert(0, "qid", pd.Categorical.from_codes(codes[coded.indices.to_numpy()], qids))
    return rows, where


def _refuse_repeats(rows: pd.DataFrame, column: str, where: str, what: str) -> None:
    repeats = rows[rows.duplicated(["qid", column])]
    if len(repeats):
        row = repeats.loc[repeats["line"].idxmin()]
        what = what.format(row[column])
        raise ValueError(f"{where} {row['line']}: {what} is listed twice for query {row['qid']!r}")


def run_frame(source: Any, name: str = "The run") -> pd.DataFrame:
    """A run's ``qid``, ``doc_id``, ``rank`` and ``score``, list by list, and in ``trec_eval``'s order.

    Ranks count from 1. A run without scores is ordered by its own ranks, and its scores are NaN.
    ``attrs["contradiction"]`` says where a run that has both ranks a document above one with a higher score.
    """
    rows, where = _read(source, name, RUN)
    merit = rows["score"] if "score" in rows else -rows["rank"]
    keys = pa.table({"qid": rows["qid"].cat.codes, "merit": merit, "doc_id": rows["doc_id"]})
    order = [("qid", "ascending"), ("merit", "descending"), ("doc_id", "descending")]
    rows = rows.take(pc.sort_indices(keys, order).to_numpy()).reset_index(drop=True)

    lengths = np.bincount(rows["qid"].cat.codes)
    starts = np.cumsum(lengths) - lengths
    doc_ids = pa.array(rows["doc_id"])
    for start, length in zip(starts, lengths):  # list by list, as one hash table for the whole run is slow
        if len(doc_ids[start : start + length].unique()) < length:
            _refuse_repeats(
                rows[start : start + length].sort_values("line"), "doc_id", where, "document {!r}"
            )

    rank = np.arange(1, len(rows) + 1) - np.repeat(starts, lengths)
    run = rows[["qid", "doc_id"]].assign(rank=rank.astype(np.int32), score=rows.get("score", np.nan))
    if "score" not in rows:
        _refuse_repeats(
            rows[rows["rank"].diff().eq(0) | rows["rank"].diff(-1).eq(0)], "rank", where, "rank {:g}"
        )
    elif "rank" in rows:
        overtakes = (rank > 1) & (rows["rank"].diff() < 0) & (rows["score"].diff() < 0)
        if overtakes.any():
            run.attrs["contradiction"] = f"{where} {rows['line'][overtakes.idxmax()]}"
    return run


def judgement_frame(source: Any) -> pd.DataFrame:
    """The ``qid``, ``doc_id`` and ``grade`` of each judgement, once."""
    rows, where = _read(source, "qrels", JUDGEMENTS)
    if rows.empty:
        raise ValueError(
            f"{where.rpartition(',')[0]}: found no line of the form 'qid iteration doc_id grade'"
        )
    rows = rows.drop_duplicates(["qid", "doc_id", "grade"])
    for row in rows[rows.duplicated(["qid", "doc_id"])].itertuples():
        raise ValueError(f"{where} {row.line}: document {row.doc_id!r} already has another grade")
    return rows[["qid", "doc_id", "grade"]].astype({"qid": TEXT}).reset_index(drop=True)


def read_qrels(paths: Iterable[Path]) -> dict[str, dict[str, float]]:
    """Grades by query id and document id, from TREC's four columns or BEIR's three."""
    qrels: dict[str, dict[str, float]] = {}
    for path in paths:
        frame = judgement_frame(path)
        for qid, doc_id, grade in zip(*(frame[name].tolist() for name in frame)):
            if qrels.setdefault(qid, {}).setdefault(doc_id, grade) != grade:
                raise ValueError(f"{path}: document {doc_id!r} has another grade for query {qid!r} elsewhere")
    return qrels


def read_run(path: str | os.PathLike[str]) -> dict[str, list[str]]:
    """Read a run file, as ``trec_eval`` does.

    Parameters
    ----------
    path
        A file with TREC's lines ``query Q0 document rank score tag``, MS MARCO's ``query document rank``,
        ColBERT's ``query document rank score``, or a header that names its columns. Ranks count only where there
        are no scores.

    Returns
    -------
    dict
        Each query's document ids by falling score. Of two with one score, the id that sorts later is first.
    """
    run = run_frame(path)
    if run.empty:
        raise ValueError(f"{path}: found no line of the form '{RUN.layouts[0]}'")
    return {str(qid): doc_ids.tolist() for qid, doc_ids in run.groupby("qid", observed=True)["doc_id"]}
