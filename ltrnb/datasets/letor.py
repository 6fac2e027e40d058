"""LETOR and SVMlight files: ``label qid:ID 1:value 2:value ... #docid = ID``.

Python takes the two ends of each line, a Numba kernel cuts up the pairs between them, and Arrow converts the
values. Only one chunk of text is in memory at a time.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numba
import numpy as np
import pandas as pd
import pyarrow as pa
from tqdm import tqdm

from ltrnb.datasets.parsing import identifiers, numbers, open_text, side_file, side_queries
from ltrnb.documents import Documents, numbered

CHUNK = 1 << 20  # characters
MAX_ID = 20_000  # rows are stored densely, so a stray id must not set the width
_HEAD = re.compile(r"\s*(?:([^\s:]+)(?:\s+|$))?(?:qid:(\S+))?", re.IGNORECASE)
_DOC_ID = re.compile(r"\bdoc_?id\s*[=:]\s*(\S+)", re.IGNORECASE)
_NEWLINE, _SPACE, _ZERO, _NINE, _COLON = b"\n 09:"
_MALFORMED, _TOO_HIGH, _REPEATED = 1, 2, 3
_FAULTS = {
    _MALFORMED: "is not a pair like 12:0.5",
    _TOO_HIGH: f"has a feature id above the limit of {MAX_ID:,}",
    _REPEATED: "repeats a feature id",
}


@numba.njit(cache=True)
def _cut(
    text: np.ndarray,
    rows: np.ndarray,
    ids: np.ndarray,
    offsets: np.ndarray,
    values: np.ndarray,
    seen: np.ndarray,
) -> tuple[int, int, int]:
    """Note each pair's row and id, and copy its value into ``values`` as an Arrow string array.

    ``text`` ends in a newline. Returns the number of pairs, a fault (0 for none) and the fault's position.
    """
    at = row = n = filled = 0
    while at < len(text):
        if text[at] <= _SPACE:
            row += text[at] == _NEWLINE
            at += 1
            continue
        start, feature = at, 0
        while _ZERO <= text[at] <= _NINE:
            feature = min(feature * 10 + text[at] - _ZERO, MAX_ID + 1)
            at += 1
        if at == start or text[at] != _COLON or text[at + 1] <= _SPACE:
            return n, _MALFORMED, start
        if feature > MAX_ID:
            return n, _TOO_HIGH, start
        if seen[feature] == row:
            return n, _REPEATED, start
        at += 1
        while text[at] > _SPACE:
            values[filled] = text[at]
            filled += 1
            at += 1
        seen[feature], rows[n], ids[n], offsets[n + 1] = row, row, feature, filled
        n += 1
    return n, 0, 0


@dataclass(frozen=True)
class _Parsed:
    """A file whose width is not settled. Each block is (values, present), with a column per id from 0."""

    path: Path
    blocks: list[tuple[np.ndarray, np.ndarray]]
    y: np.ndarray
    qid: np.ndarray
    doc_id: np.ndarray


def _block(path: Path, lines: list[int], pairs: list[str]) -> tuple[np.ndarray, np.ndarray]:
    text = "\n".join([*pairs, ""]).encode()
    rows, ids, offsets = np.zeros((3, text.count(b":") + 1), np.int32)
    digits = np.empty(len(text), np.uint8)
    n, fault, at = _cut(np.frombuffer(text, np.uint8), rows, ids, offsets, digits, np.full(MAX_ID + 1, -1))
    if fault:
        word = text[at:].split(maxsplit=1)[0].decode()[:40]
        raise ValueError(f"{path}, line {lines[text.count(_NEWLINE, 0, at)]}: {word!r} {_FAULTS[fault]}.")
    strings = pa.StringArray.from_buffers(n, pa.py_buffer(offsets), pa.py_buffer(digits))
    values = np.zeros((len(pairs), ids.max() + 1))
    present = np.zeros(values.shape, bool)
    cells = rows[:n].astype(np.intp) * values.shape[1] + ids[:n]
    values.ravel()[cells] = numbers(strings, lambda i: f"{path}, line {lines[rows[i]]}, feature {ids[i]}")
    present.ravel()[cells] = True
    return values, present


def _doc_ids(comments: list[str], qid: np.ndarray) -> np.ndarray:
    """``docid = ID``, else the comments' first words if they tell a query's rows apart, else row numbers."""
    named = [found[1] if (found := _DOC_ID.search(comment)) else None for comment in comments]
    if any(named):
        return identifiers([name or f"row {row}" for row, name in enumerate(named)])
    if all(comments):
        words = identifiers([comment.split()[0] for comment in comments])
        if pd.MultiIndex.from_arrays([qid, words]).is_unique:
            return words
    return np.arange(len(qid))


def _parse(path: Path) -> _Parsed:
    blocks, labels, qids, comments = [], [], [], []
    lines: list[int] = []
    number = 0
    with open_text(path) as file, tqdm(desc=path.name, unit=" lines", unit_scale=True, delay=2) as progress:
        while chunk := file.readlines(CHUNK):
            first, pairs = len(lines), []
            for line in chunk:
                number += 1
                body, _, comment = line.partition("#")
                if (body := body.rstrip()) and (head := _HEAD.match(body)):
                    lines.append(number)
                    labels.append(head[1])
                    qids.append(head[2])
                    comments.append(comment.strip())
                    pairs.append(body[head.end() :])
            blocks.append(_block(path, lines[first:], pairs))
            progress.update(len(chunk))
    if not any(present.any() for _, present in blocks):
        raise ValueError(f"{path} holds no documents with features, like '2 qid:1 1:0.5 2:0.1'.")
    y = numbers(pa.array(labels, pa.string()), lambda i: f"{path}, line {lines[i]}, label").copy()
    if not any(qids) and (side := side_file(path)):
        qid = side_queries(side, len(y))
    elif all(qids):
        qid = identifiers(qids)
    else:
        hint = "" if any(qids) else f", and there is no {path.name}.query with the size of each query"
        raise ValueError(f"{path}, line {lines[qids.index(None)]}: no 'qid:' follows the label{hint}.")
    return _Parsed(path, blocks, y, qid, _doc_ids(comments, qid))


def _assemble(file: _Parsed, first_id: int, width: int) -> Documents:
    """Empties ``file.blocks`` as it goes, so that the values are never held twice."""
    X = np.zeros((len(file.y), width))
    absent = np.ones(X.shape, bool)
    end = len(X)
    while file.blocks:
        values, present = file.blocks.pop()
        if present[:, :first_id].any():
            raise ValueError(f"{file.path} has a feature 0, so first_id cannot be 1.")
        if values.shape[1] > first_id + width:
            raise ValueError(
                f"{file.path} has a feature {values.shape[1] - 1}, "
                f"but n_features={width} allows only ids {first_id} to {first_id + width - 1}."
            )
        cells = np.s_[end - len(values) : end, : values.shape[1] - first_id]
        X[cells], absent[cells] = values[:, first_id:], ~present[:, first_id:]
        end -= len(values)
    return Documents(
        X, file.y, file.qid, numbered(width, first_id), file.doc_id, absent if absent.any() else None
    )


def read_letor(paths: Sequence[Path], first_id: int | None, n_features: int | None) -> list[Documents]:
    """Files that share their first feature id and their width; by default, what they show together."""
    if first_id not in (None, 0, 1):
        raise ValueError(f"first_id must be 0 or 1, not {first_id!r}.")
    if n_features is not None and not 0 < n_features <= MAX_ID:
        raise ValueError(f"n_features must be from 1 to {MAX_ID:,}, not {n_features!r}.")
    files = [_parse(path) for path in paths]
    if first_id is None:
        first_id = 0 if any(present[:, 0].any() for file in files for _, present in file.blocks) else 1
    width = n_features or max(values.shape[1] for file in files for values, _ in file.blocks) - first_id
    return [_assemble(file, first_id, width) for file in files]
