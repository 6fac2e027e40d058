"""Finding, opening and hashing files, for every reader."""

import bz2
import gzip
import hashlib
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, TextIO

from ltrnb import folders

PARQUET = (".parquet", ".pq")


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


def uncompressed(path: Path) -> Path:
    """The path without a suffix for compression."""
    return path.with_suffix("") if path.suffix.lower() in OPENERS else path


def opened(path: Path, mode: str, **options: Any) -> Any:
    """The file, unpacked as it is read if its suffix says that it is compressed."""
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


def find_file(folder: Path, *names: str) -> Path | None:
    """The first of these names that the folder holds, in any letter case."""
    held = {path.name.lower(): path for path in sorted(folder.glob("*"))}
    return next((held[name.lower()] for name in names if name.lower() in held), None)


@lru_cache(maxsize=20_000)
def key(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.lower())


def parquet_parts(folder: Path) -> list[Path]:
    """The Parquet files in and below a folder, but for the hidden ones that Spark and its like leave there."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in PARQUET and path.is_file()
        if not any(step.startswith((".", "_")) for step in path.relative_to(folder).parts)
    )


def sha256(path: Path) -> str:
    """The checksum of a file; for a folder, of the names and checksums of its Parquet parts."""
    if path.is_dir():
        listing = "".join(
            f"{sha256(part)} {part.relative_to(path).as_posix()}\n" for part in parquet_parts(path)
        )
        return hashlib.sha256(listing.encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _stamp(path: Path) -> Any:
    if path.is_dir():
        return [(part, _stamp(part)) for part in parquet_parts(path)]
    if not path.exists():
        return None
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@contextmanager
def unchanged(paths: Iterable[Path]) -> Iterator[None]:
    """Refuse files that are written to during the block, so that a checksum taken in it is of the bytes read."""
    before = {path: _stamp(path) for path in paths}
    yield
    for path, stamp in before.items():
        if _stamp(path) != stamp:
            raise ValueError(f"{path} changed while it was being read. Run again once it is complete.")


def data_folder() -> Path:
    """``LTRNB_DATA``, else a folder in the user's cache."""
    return Path(os.environ.get("LTRNB_DATA") or folders.user_cache() / "data").expanduser()
