"""Names for the numbered features of a LETOR file."""

import csv
import re
from itertools import islice
from pathlib import Path

from ltrnb.datasets.parsing import find_file, find_header, key, open_text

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
    """The names in a ``features.csv``, if it has a column of ids, a column of names and little else."""
    roles = (
        ("featureid", "id", "index", "feature"),
        ("featurename", "name", "featuredescription", "description"),
    )
    header, sep, cells = find_header(path, set().union(*roles))
    keys = [key(cell) for cell in cells]
    at = [next((keys.index(word) for word in role if word in keys), -1) for role in roles]
    if -1 in at or sum(map(bool, keys)) > 4:
        return {}
    with open_text(path) as file:
        rows = [row for row in csv.reader(islice(file, header, None), delimiter=sep) if len(row) > max(at)]
    pairs = [(row[at[0]].strip(), row[at[1]].strip()) for row in rows]
    names = {int(float(j)): name for j, name in pairs if name and re.fullmatch(r"\d{1,9}(\.0*)?", j)}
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
    for listing in (find_file(folder, "features.csv") for folder in folders):
        if listing and (names := _listed(listing)):
            return names
    published = _PUBLISHED.get(folders[-1].name.lower(), [])
    return dict(enumerate(published, 1)) if last_id in (None, len(published)) else {}
