"""Where datasets live, and how a missing one gets there."""

import os
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

import platformdirs
from filelock import FileLock


def data_folder() -> Path:
    """``LTRNB_DATA``, else a folder in the user's cache."""
    return Path(os.environ.get("LTRNB_DATA") or platformdirs.user_cache_path("ltrnb") / "data").expanduser()


def fetch(
    name: str,
    url: str,
    *,
    sha256: str | None,
    inside: str = "",
    homepage: str = "",
    check: Callable[[Path], None] | None = None,
) -> Path:
    """The folder ``data_folder() / name``, filled from an archive unless it already holds something.

    The folder appears whole or not at all.

    Parameters
    ----------
    name : the folder's name
    url : a tar archive if it ends in ``.tar.gz``, else a zip
    sha256 : the archive's checksum, or None where none is published
    inside : the one folder of the archive to keep; by default everything
    homepage : where the terms of use are, shown before the download starts
    check : is given the unpacked folder, and raises ValueError to reject it
    """
    target = data_folder() / name
    if any(target.glob("*")):
        return target
    import pooch

    unpack = pooch.Untar if url.endswith(".tar.gz") else pooch.Unzip
    pooch.get_logger().setLevel("WARNING")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with (
            FileLock(target.with_name(f".{name}.lock")),
            tempfile.TemporaryDirectory(dir=target.parent) as work,
        ):
            if not any(target.glob("*")):
                terms = f" Its terms of use are at {homepage}" if homepage else ""
                print(f"Downloading {name}.{terms}", file=sys.stderr)
                processor = unpack(members=[inside] if inside else None, extract_dir="files")
                pooch.retrieve(url, sha256, "archive", work, processor=processor, progressbar=True)
                if check:
                    check(Path(work, "files", inside))
                Path(work, "files", inside).replace(target)
    except (OSError, ValueError, zipfile.BadZipFile, tarfile.TarError) as error:
        raise ValueError(
            f"Could not download {name}: {error}\nGet it by hand from {homepage or url} and unpack it into "
            f"{target}, or set LTRNB_DATA to a folder that holds {name}."
        ) from error
    return target
