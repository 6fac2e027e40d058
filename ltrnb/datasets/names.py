"""Names for the numbered features of a LETOR file."""

import csv
from pathlib import Path

from ltrnb.datasets.parsing import open_text

_FIELDS = ("body", "anchor", "title", "URL", "whole")
_RETRIEVAL = ("BM25", "LM ABS", "LM DIR", "LM JM")
_STATISTICS = ("sum", "min", "max", "mean", "variance")


def _by_field(*families: str) -> list[str]:
    return [f"{family} ({field})" for family in families for field in _FIELDS]


MQ2008 = [
    *_by_field("TF", "IDF", "TF·IDF", "length"),
    # The data go by field here, with BM25 first, although the often-quoted list goes by family.
    *(f"{family} ({field})" for field in _FIELDS for family in _RETRIEVAL),
    *("PageRank", "in-links", "out-links", "URL slashes", "URL characters", "child pages"),
]
WEB10K = [
    *_by_field("covered terms", "coverage", "length", "IDF"),
    *_by_field(
        *(f"{family} {statistic}" for family in ("TF", "TF/length", "TF·IDF") for statistic in _STATISTICS)
    ),
    *_by_field("Boolean model", "vector space", *_RETRIEVAL),
    *("URL slashes", "URL characters", "in-links", "out-links", "PageRank", "SiteRank"),
    *("quality score", "badness score", "query-URL clicks", "URL clicks", "dwell time"),
]
_PUBLISHED = {
    "mq2007": MQ2008,
    "mq2008": MQ2008,
    "web10k": WEB10K,
    "mslr-web10k": WEB10K,
    "mslr-web30k": WEB10K,
}


def _listed(path: Path) -> dict[int, str]:
    """The names in a ``features.csv``: rows of id and name, below a header that says so."""
    with open_text(path) as file:
        rows = [
            [cell.strip() for cell in row] for _, row in zip(range(50_000), csv.reader(file)) if len(row) > 1
        ]
    if not any(row[1].lower().endswith(("name", "description")) for row in rows[:5]) or len(rows[0]) > 4:
        return {}
    names = {int(row[0]): row[1] for row in rows if row[0].isdecimal() and row[1]}
    if names.get(1) == "covered query term number" and max(names) == len(WEB10K):  # Microsoft's own list
        return dict(enumerate(WEB10K, 1))
    if len(set(names.values())) < len(names):
        raise ValueError(f"{path} gives two features the same name.")
    return names


def known_names(path: Path, last_id: int | None = None) -> dict[int, str]:
    """Names by feature id for a data file.

    They come from a ``features.csv`` beside the file or its fold. Failing that, a folder that is called after
    a public dataset gets the published names, unless the file's ``last_id`` shows it to be something else.
    """
    folder = path.absolute().parent
    folders = [folder, folder.parent] if folder.name.lower().startswith("fold") else [folder]
    for listing in (folder / "features.csv" for folder in folders):
        if listing.is_file() and (names := _listed(listing)):
            return names
    published = _PUBLISHED.get(folders[-1].name.lower(), [])
    return dict(enumerate(published, 1)) if last_id in (None, len(published)) else {}
