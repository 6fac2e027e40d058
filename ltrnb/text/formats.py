"""Readers of documents and topics, in TREC's formats and as JSON Lines."""

import csv
import html
import io
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from ltrnb.files import open_text
from ltrnb.inputs.headers import Row, sniff

_TAG = re.compile(r"</?[A-Za-z][\w:-]*(?:\s+[\w:-]+\s*=[^<>]*)?\s*/?>|<!--[^<>]*-->")
COMMENTS = ("#", "//", "```")
_ID_KEYS = ("_id", "id", "docno", "doc_id", "docid", "pid", "qid", "query_id")
_TEXT_KEYS = ("title", "text", "contents", "content", "body", "abstract", "passage", "query", "question")

Record = tuple[int, str, str]  # the number of a line, an id and a text


def read_text(path: Path) -> str:
    with open_text(path) as file:
        return file.read()


def query_id(text: str) -> str:
    """A whole number in its plain form: TREC's topic 051 is 51 in its judgements, and 51.0 after a spreadsheet."""
    return re.sub(r"^0*(\d+)(\.0+)?$", r"\1", text)


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Numbered lines, but for comments and empty rows."""
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip(' \t,;"') and not line.lstrip().startswith(COMMENTS):
            yield number, line.strip(" \r")


def _json_rows(path: Path, text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in _lines(text):
        try:
            if line.strip():
                yield number, {**json.loads(line)}
        except (ValueError, TypeError):
            raise ValueError(f"{path}, line {number}: expected one whole JSON object on each line.") from None


def _strings(value: Any) -> list[str]:
    """The strings in a JSON value, however deep."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in _strings(item)]
    return [value] if isinstance(value, str) and value.strip() else []


def _from_fields(path: Path, rows: Iterable[tuple[int, dict[str, Any]]], queries: bool) -> Iterator[Record]:
    """Join each row's fields of text: those of ``_TEXT_KEYS`` in that order, and for a document all others too.

    A query's other fields may hold its answer, and BEIR does not index ``metadata``. A warning names what is left out.
    """
    left_out: set[str] = set()
    for number, given in rows:
        row = {key.strip().lower(): value for key, value in given.items()}
        ids = [str(row[key]).strip() for key in _ID_KEYS if row.get(key) not in (None, "")]
        used = [key for key in _TEXT_KEYS if key in row]
        others = [key for key in row if key and key not in _ID_KEYS + _TEXT_KEYS and _strings(row[key])]
        if not queries:
            used += [key for key in others if key != "metadata"]
        if not ids or not used or any(isinstance(row[key], int | float) for key in used):
            raise ValueError(
                f"{path}, line {number}: needs an id, under one of {_ID_KEYS}, "
                f"and a string, under a key such as {_TEXT_KEYS}"
            )
        left_out.update(set(others) - set(used))
        yield number, ids[0], " ".join(_strings([row[key] for key in used])).strip()
    if left_out:
        warnings.warn(f"{path}: the text under {', '.join(sorted(left_out))} is not searched.", stacklevel=2)


def _is_header(cells: list[str]) -> bool:
    """A header names an id, as a cell of its own, and holds nothing but names."""
    names = [cell.strip().lower() for cell in cells]
    are_names = all(re.fullmatch(r"(?!\d)[\w .:-]*", name) for name in names)
    return len(names) > 1 and are_names and not set(names).isdisjoint(_ID_KEYS)


def _table_rows(path: Path, text: str, header: Row) -> Iterator[tuple[int, dict[str, Any]]]:
    """The rows below a header, quoted as in CSV."""
    rows = csv.reader(islice(io.StringIO(text), header.number, None), delimiter=header.separator, strict=True)
    try:
        for cells in rows:
            if not any(cell.strip() for cell in cells):
                continue
            if len(cells) < len(header.cells) or any(cells[len(header.cells) :]):
                raise csv.Error(f"expected {len(header.cells)} fields, found {len(cells)}")
            yield header.number + rows.line_num, dict(zip(header.cells, cells))
    except csv.Error as error:
        raise ValueError(f"{path}, line {header.number + rows.line_num}: {error}") from None


def _unquoted(cell: str) -> str:
    """A cell without the quotes that a spreadsheet puts around it. MS MARCO's own quotes need not be paired."""
    is_quoted = cell.startswith('"') and re.fullmatch(r'"(?:[^"]|"")*+"', cell)
    return (cell[1:-1].replace('""', '"') if is_quoted else cell).strip()


def _tab_records(path: Path, text: str) -> Iterator[Record]:
    """MS MARCO's and ColBERT's lines: an id, a tab and the text. Any further columns are text too."""
    for number, line in enumerate(text.split("\n"), 1):
        name, *cells = map(_unquoted, line.split("\t"))
        is_remark = not name or name.startswith(COMMENTS) or (number == 1 and " " in name)
        if is_remark and not any(cells):
            continue  # an empty row, a comment or a title
        if not name or not cells:
            raise ValueError(f"{path}, line {number}: expected an id, a tab and a text, found {line[:80]!r}")
        yield number, name, " ".join(cells).strip()


def _trec_records(path: Path, text: str) -> Iterator[Record]:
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


def _records(path: Path, queries: bool) -> Iterator[Record]:
    """A file's texts, in whichever format its first lines show."""
    text = read_text(path)
    start = text[:10_000]
    if next(_lines(start), (0, ""))[1].lstrip().startswith(("{", "[")):
        return _from_fields(path, _json_rows(path, text), queries)
    if re.search(r"(?im)^\s*[^\t\n]*<(doc|top)[\s>]", start):
        return _trec_records(path, text)
    header = sniff(path, _is_header)
    if _is_header(header.cells):
        return _from_fields(path, _table_rows(path, text, header), queries)
    return _tab_records(path, text)


def read_texts(paths: Iterable[Path], *, queries: bool = False) -> dict[str, str]:
    """Documents, or queries, by id."""
    tidy_id = query_id if queries else str
    texts: dict[str, str] = {}
    for path in paths:
        records = list(_records(path, queries))
        if not records:
            raise ValueError(
                f"{path}: found no <DOC> or <top> element, no line of JSON and no row of a table"
            )
        for number, name, body in records:
            if texts.setdefault(tidy_id(name), body) != body:
                raise ValueError(f"{path}, line {number}: the id {name!r} already has another text")
    return texts
