"""The saved parts of a batch, and the table that they are joined into."""

import json
import os
import re
import sys
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from filelock import FileLock, Timeout
from pyarrow import csv, parquet

from ltrnb.batch.work import Part
from ltrnb.documents import Documents

FIXED = ("qid", "doc_id", "score", "rank", "method")
ROW_GROUP_BYTES = 1 << 25


@contextmanager
def parts_folder(out: Path, key: str) -> Iterator[Path]:
    """A locked folder beside ``out``, without parts made from other inputs. It goes once the work is done."""
    folder = out.with_name(out.name + ".parts")
    folder.mkdir(parents=True, exist_ok=True)

    def remove_parts(keep: str) -> None:
        for path in folder.iterdir():
            if (found := re.fullmatch(r"([0-9a-f]{32})-.+\.part", path.name)) and found[1] != keep:
                path.unlink()

    try:
        lock = FileLock(folder / "lock").acquire(blocking=False)
    except Timeout:
        raise ValueError(f"Another run is writing {out}.") from None
    try:
        with lock:
            remove_parts(keep=key)
            yield folder
            remove_parts(keep="")
    finally:
        with suppress(OSError):
            if [path.name for path in folder.iterdir()] in ([], ["lock"]):
                (folder / "lock").unlink(missing_ok=True)
                folder.rmdir()


def is_saved(part: Part) -> bool:
    """Whether the part's file is whole, by the checksums of its arrays."""
    with suppress(OSError, EOFError, zipfile.BadZipFile), zipfile.ZipFile(part.path) as archive:
        return len(archive.namelist()) == 4 and archive.testzip() is None
    return False


def feature_columns(names: list[str]) -> list[str]:
    """A feature that is called like a fixed column, in any letter case, gets "(feature)" after its name."""
    taken = {name.lower() for name in names}
    columns = []
    for name in names:
        if name.lower() in FIXED:
            while name.lower() in taken:
                name += " (feature)"
            taken.add(name.lower())
        columns.append(name)
    return columns


def spreadsheet_text(text: str) -> str:
    """An apostrophe keeps a spreadsheet from reading the text as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _tables(docs: Documents, parts: list[Part], names: list[str], *, spreadsheet: bool) -> Iterator[pa.Table]:
    """The parts in order, joined into tables that are large enough to store well."""
    notes: Counter[tuple[str, str]] = Counter()
    held, size = [], 0
    for part in parts:
        ids = [docs.qid[part.rows], docs.doc_id[part.rows]]
        if spreadsheet:
            ids = [
                np.frompyfunc(spreadsheet_text, 1, 1)(column) if column.dtype == object else column
                for column in ids
            ]
        with np.load(part.path) as saved:
            fixed = [*ids, saved["scores"], saved["ranks"].astype(np.int64), [part.method] * len(part.rows)]
            held.append(
                pa.table(
                    [*fixed, *saved["values"].T], list(map(spreadsheet_text, names)) if spreadsheet else names
                )
            )
            notes.update((part.method, note) for note in saved["notes"] if note)
        size += held[-1].nbytes
        if size >= ROW_GROUP_BYTES or part is parts[-1]:
            yield pa.concat_tables(held)
            held, size = [], 0
    for (method, note), count in notes.items():
        print(f"{method}, {count:,} documents: {note}", file=sys.stderr)


def join(docs: Documents, parts: list[Part], out: Path, draft: Path, about: dict[str, Any]) -> None:
    """Write the parts to ``draft``, and then move it to ``out`` in one step."""
    spreadsheet = out.suffix.lower() == ".csv"
    tables = _tables(docs, parts, [*FIXED, *feature_columns(about["features"])], spreadsheet=spreadsheet)
    table = next(tables)
    schema = table.schema.with_metadata({"ltrnb": json.dumps(about)})
    with draft.open("wb") as file:
        with (csv.CSVWriter if spreadsheet else parquet.ParquetWriter)(file, schema) as writer:
            writer.write_table(table)
            for table in tables:
                writer.write_table(table)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(out)
