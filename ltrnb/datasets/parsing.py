"""What the readers share: opening text, reading numbers and ids, and LightGBM's side files."""

import bz2
import csv
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def _open_zip(path: Path, mode: str, **options: Any) -> Any:
    members = [member for member in zipfile.Path(path).iterdir() if member.name != "__MACOSX"]
    if len(members) != 1 or members[0].is_dir():
        raise ValueError(f"{path} does not hold a single file. Unpack it, and give the folder.")
    return members[0].open("rb" if mode == "rb" else "r", **options)


OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip,
}
UNREADABLE = (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile)
MISSING = ["", "null", "nan", "na", "n/a", "#n/a", "none", "<na>", "\\n"]


def uncompressed(path: Path) -> Path:
    """The path without a suffix for compression."""
    return path.with_suffix("") if path.suffix.lower() in OPENERS else path


def opened(path: Path, mode: str, **options: Any) -> Any:
    return OPENERS.get(path.suffix.lower(), open)(path, mode, **options)


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """A text file, compressed or not, with any line ends. A failure to read it becomes a ValueError."""
    try:
        with opened(path, "rt", encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text. Save it as UTF-8 (in Excel, 'CSV UTF-8').") from error
    except UNREADABLE as error:
        raise ValueError(f"Cannot read {path}: {error}") from error


def numbers(text: pa.Array, place: Callable[[int], str]) -> np.ndarray:
    """Text as correctly rounded float64, NaN where missing. ``place(i)`` says where entry ``i`` came from."""
    with suppress(pa.ArrowInvalid):
        return text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    lower = pc.utf8_lower(text)
    clean = pc.if_else(pc.is_in(lower, pa.array(MISSING)), None, lower)
    for word, digit in (("true", "1"), ("false", "0")):
        clean = pc.if_else(pc.equal(clean, word), digit, clean)
    valid = pc.match_substring_regex(clean, r"^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)$")
    if (bad := pc.index(valid, False).as_py()) >= 0:
        raise ValueError(
            f"{place(bad)}: {text[bad].as_py()[:40]!r} is not a number. "
            "Write numbers like -1234.5, without units or thousands separators."
        )
    return clean.cast(pa.float64()).to_numpy(zero_copy_only=False)


def identifiers(text: pa.ChunkedArray) -> np.ndarray:
    """Integers if that loses nothing, else text: ``007`` and ``7`` are different ids."""
    if pc.all(pc.match_substring_regex(text, r"^(0|-?[1-9][0-9]{0,17})$")).as_py():
        return text.cast(pa.int64()).to_numpy().copy()
    distinct = text.unique()
    return distinct.to_numpy(zero_copy_only=False)[pc.index_in(text, distinct).to_numpy()]


def document_ids(text: pa.ChunkedArray) -> np.ndarray:
    """As `identifiers`, with the row's number where the text is empty."""
    empty = pc.equal(text, "").to_numpy()
    if empty.all():
        return np.arange(len(text))
    ids = identifiers(text)
    if empty.any():
        ids[empty] = [f"row {row}" for row in np.flatnonzero(empty)]
    return ids


def key(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.lower())


def find_header(path: Path, known: set[str]) -> tuple[int, str, list[str]]:
    """Line number, separator and cells of the row near the top that holds the most ``known`` names."""
    with open_text(path) as file:
        lines = list(enumerate(islice(file, 50), 1)) or [(1, "")]
    rows = [
        (number, sep, next(csv.reader([line], delimiter=sep)))
        for number, line in lines
        for sep in ",;\t|"
        if sep == "," or sep in line
        if max(map(len, line.split(sep))) < csv.field_size_limit()
    ]
    return max(rows, key=lambda row: (len(known & set(map(key, row[2]))), len(row[2])), default=(1, ",", []))


def find_file(folder: Path, *names: str) -> Path | None:
    """The first of these names that the folder holds, in any letter case."""
    held = {path.name.lower(): path for path in sorted(folder.glob("*"))}
    return next((held[name.lower()] for name in names if name.lower() in held), None)


def side_file(path: Path) -> Path | None:
    """The file that lists the size of each query, as LightGBM and XGBoost name it."""
    endings = [kind + packed for kind in (".query", ".group") for packed in ("", *OPENERS)]
    return find_file(
        path.parent, *(base.name + end for base in (path, uncompressed(path)) for end in endings)
    )


def side_queries(side: Path, n_rows: int) -> np.ndarray:
    """Query ids 0, 1, ... for rows whose queries have the sizes in a side file."""
    with open_text(side) as file:
        lines = [(number, line.strip()) for number, line in enumerate(file, 1) if line.strip()]
    for number, line in lines:
        if not re.fullmatch(r"[0-9]+(\.0*)?(e\+[0-9]{1,2})?|[0-9]\.[0-9]+e\+[0-9]{2}", line):
            raise ValueError(f"{side}, line {number}: {line[:40]!r} is not a number of documents.")
    sizes = [round(float(line)) for _, line in lines]
    if sum(sizes) != n_rows:
        raise ValueError(
            f"The query sizes in {side} add up to {sum(sizes):,}, but the data have {n_rows:,} rows."
        )
    return np.repeat(np.arange(len(sizes)), sizes)
