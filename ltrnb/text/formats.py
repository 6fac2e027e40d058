"""Readers of documents, topics, judgements and runs, in TREC's formats and as JSON Lines."""

import html
import json
import math
import os
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from ltrnb.datasets.parsing import open_text

_TAG = re.compile(r"</?[A-Za-z][\w:-]*(?:\s+[\w:-]+\s*=[^<>]*)?\s*/?>|<!--[^<>]*-->")
_ID_KEYS = ("_id", "id", "docno", "doc_id", "docid", "qid", "query_id")
_TEXT_KEYS = ("title", "text", "contents", "content", "body", "abstract", "query")
_HEADINGS = {
    "query": "(q|query|topic).?(id|no)?",
    "document": "(corpus|doc|document).?(id|no)?",
    "grade": "grade|score|label|rel|relevance",
    "rank": "rank",
    "score": "score",
}


def read_text(path: Path) -> str:
    with open_text(path) as file:
        return file.read()


def query_id(text: str) -> str:
    """A whole number in its plain form: TREC's topic 051 is 51 in its judgements, and 51.0 after a spreadsheet."""
    return re.sub(r"^0*(\d+)(\.0+)?$", r"\1", text)


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Numbered lines, but for comments and empty rows."""
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip(' \t,;"') and not line.lstrip().startswith(("#", "//", "```")):
            yield number, line.strip()


def _json_records(path: Path, text: str) -> Iterator[tuple[int, str, str]]:
    for number, line in _lines(text):
        try:
            record = {key.lower(): value for key, value in json.loads(line).items()}
        except (ValueError, AttributeError):
            raise ValueError(f"{path}, line {number}: expected one whole JSON object on each line") from None
        ids = [record[key] for key in _ID_KEYS if record.get(key) is not None]
        texts = [record[key] or "" for key in _TEXT_KEYS if key in record]
        if not ids or not texts or not all(isinstance(part, str) for part in texts):
            raise ValueError(
                f"{path}, line {number}: needs an id, under one of {_ID_KEYS}, "
                f"and a string, under one of {_TEXT_KEYS}"
            )
        yield number, str(ids[0]).strip(), " ".join(texts).strip()


def _trec_records(path: Path, text: str) -> Iterator[tuple[int, str, str]]:
    """<DOC> and <top> elements. A topic's query is its title; tags inside a topic need not be closed."""
    number, seen = 1, 0
    marks = re.finditer(r"<(/?)(doc|top)(?:\s[^<>]*)?>", text, re.I)
    for start in marks:
        number, seen, end = number + text.count("\n", seen, start.start()), start.start(), next(marks, None)
        if start[1] or not end or not end[1]:
            raise ValueError(f"{path}, line {number}: {start[0]} has no partner")
        body, topic = text[start.end() : end.start()], start[2].lower() == "top"
        name = re.search(r"<(?:docno|num)>\s*(?:number\s*:\s*)?([^<\s]+)", body, re.I)
        title = re.search(r"<title>\s*(?:topic\s*:)?", body, re.I)
        if not name or (topic and not title):
            raise ValueError(
                f"{path}, line {number}: {start[0]} needs {'<num> and <title>' if topic else '<DOCNO>'}"
            )
        if topic and title:
            body = _TAG.split(body[title.end() :])[0]
        else:
            body = _TAG.sub(" ", re.sub(r"<(docno|docid|dochdr)>[^<]*", " ", body, flags=re.I))
        yield number, name[1], " ".join(html.unescape(body).split())


def read_texts(paths: Iterable[Path], *, tidy_id: Callable[[str], str] = str) -> dict[str, str]:
    """Documents or queries by id."""
    texts: dict[str, str] = {}
    for path in paths:
        text = read_text(path)
        is_json = next(_lines(text[:10_000]), (0, ""))[1].startswith(("{", "["))
        records = list((_json_records if is_json else _trec_records)(path, text))
        if not records:
            raise ValueError(f"{path}: found no <DOC> or <top> element and no line of JSON")
        for number, name, body in records:
            if texts.setdefault(tidy_id(name), body) != body:
                raise ValueError(f"{path}, line {number}: the id {name!r} already has another text")
    return texts


def _cells(line: str) -> list[str]:
    separator = next(
        (mark for mark in "\t;" if mark in line), None if " " in line.replace(", ", ",") else ","
    )
    return [cell.strip(' "') for cell in line.rstrip(",;").split(separator)]


def _table(path: Path, *layouts: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Numbered rows of a table. A header names its columns; without one they are one of ``layouts``."""
    needed = [name for name in layouts[0].split() if name in _HEADINGS]
    names: list[str] = []
    empty = True
    for number, line in _lines(read_text(path)):
        cells = _cells(line)
        if not names:
            header = [next((n for n in needed if re.fullmatch(_HEADINGS[n], c, re.I)), c) for c in cells]
            if set(needed) <= set(header):
                names = header
                continue
        layout = names or next((each.split() for each in layouts if len(each.split()) == len(cells)), [])
        row: dict[str, Any] = dict(zip(layout, cells))
        try:
            values = {name: float(row[name]) for name in needed[2:]}
            fits = all(map(math.isfinite, values.values())) and all(row[name] for name in needed)
        except (KeyError, ValueError):
            fits = False
        if fits and len(cells) <= len(layout):
            names, empty = layout, False
            yield number, row | values | {"query": query_id(row["query"])}
        elif names or re.search(r"\d", cells[0]):  # anything else above the table is its title
            raise ValueError(
                f"{path}, line {number}: expected '{' '.join(names or layouts[0].split())}' with "
                f"{' and '.join(needed[2:])} written like 2 or -0.5, found {line[:80]!r}"
            )
    if empty:
        raise ValueError(f"{path}: found no line of the form '{layouts[0]}'")


def read_qrels(paths: Iterable[Path]) -> dict[str, dict[str, float]]:
    """Grades by query id and document id, from TREC's four columns or BEIR's three."""
    qrels: dict[str, dict[str, float]] = {}
    for path in paths:
        for number, row in _table(path, "query iteration document grade", "query document grade"):
            if qrels.setdefault(row["query"], {}).setdefault(row["document"], row["grade"]) != row["grade"]:
                raise ValueError(
                    f"{path}, line {number}: document {row['document']!r} already has another grade"
                )
    return qrels


def read_run(path: str | os.PathLike[str]) -> dict[str, list[str]]:
    """Read a TREC run file, with lines ``query Q0 document rank score tag``.

    Returns the document ids of each query by falling score, with ties in order of rank. Ranks that
    contradict the scores are an error, since either could be what the engine meant.
    """
    found: dict[str, dict[str, tuple[float, float, int]]] = {}
    for number, row in _table(Path(path).expanduser(), "query Q0 document rank score tag"):
        listed = found.setdefault(row["query"], {})
        if row["document"] in listed:
            raise ValueError(
                f"{path}, line {number}: document {row['document']!r} is listed twice for a query"
            )
        listed[row["document"]] = (-row["score"], row["rank"], number)
    for listed in found.values():
        for above, below in pairwise(sorted(listed.values())):
            if above[1] > below[1]:
                raise ValueError(
                    f"{path}, lines {below[2]} and {above[2]}: the better rank has the lower score"
                )
    return {qid: sorted(listed, key=listed.__getitem__) for qid, listed in found.items()}
