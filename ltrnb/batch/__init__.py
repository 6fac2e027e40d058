"""Explain every document of a file: by groups of queries, resumably, here or on a Dask cluster."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import joblib
import numpy as np
from tqdm import tqdm

from ltrnb.batch.output import is_saved, join, parts_folder
from ltrnb.batch.work import Job, Part, locally, on_dask
from ltrnb.cache import code_version
from ltrnb.datasets import read_files
from ltrnb.datasets.parsing import side_file
from ltrnb.documents import Documents
from ltrnb.explainers import METHODS
from ltrnb.rankers import load_ranker
from ltrnb.rankers.context import make_context

__all__ = ["explain_file"]

FORMAT_VERSION = 1
BACKGROUND_ROWS = 10_000
PART_ROWS = 1_000  # a tenth of this for the methods that sample, which are slower


def _groups(queries: list[np.ndarray], size: int) -> Iterator[np.ndarray]:
    """The rows of whole queries, about ``size`` at a time."""
    rows = np.concatenate(queries)
    starts = np.cumsum([0, *map(len, queries[:-1])])
    yield from np.split(rows, starts[1:][np.diff(starts // size) > 0])


def _check_out(out: Path, inputs: list[Path]) -> None:
    if out.suffix.lower() not in (".parquet", ".csv") or out.is_dir():
        raise ValueError(f"The output must be a file whose name ends in .parquet or .csv, not {out}.")
    beside = [other for path in inputs for other in (side_file(path), path.parent / "features.csv") if other]
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs + beside):
        raise ValueError(f"{out} is an input. Choose another name for the output.")


def _check_finite(path: Path, docs: Documents) -> None:
    if (infinite := np.isinf(docs.X)).any():
        row, j = np.unravel_index(infinite.argmax(), infinite.shape)
        raise ValueError(
            f"{path}: {docs.feature_names[j]} is infinite for document {docs.doc_id[row]} of query "
            f"{docs.qid[row]}. Clip it, or write NaN."
        )


def _describe(path: Path) -> dict[str, str]:
    with path.open("rb") as file:
        return {"name": path.name, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}


def explain_file(
    model: str | Path,
    data: str | Path,
    *,
    out: str | Path,
    methods: Sequence[str],
    background: str | Path | None = None,
    n_samples: int = 3000,
    seed: int = 0,
    scheduler: str | None = None,
    first_id: int | None = None,
    n_features: int | None = None,
) -> Path:
    """Write a table with a row per method and document: qid, doc_id, score, rank, method and the features.

    Finished parts wait in a folder beside ``out``, so the same call carries on after an interruption.

    Parameters
    ----------
    model : a LightGBM or XGBoost model file
    data : a ranking file; it needs no labels
    out : a ``.parquet`` or ``.csv`` file, which appears whole or not at all
    methods : names in ``ltrnb.explainers.METHODS``
    background : a ranking file of typical documents; by default 10,000 rows of ``data``, drawn with ``seed``
    n_samples, seed : as for ``ltrnb.explain``
    scheduler : the address of a Dask scheduler; by default the work is done in this process
    first_id, n_features : as for ``ltrnb.read_ranking``

    Returns
    -------
    The path ``out``.
    """
    model, out, *files = (
        Path(path).expanduser() for path in (model, out, data, background) if path is not None
    )
    methods = list(dict.fromkeys([methods] if isinstance(methods, str) else methods))
    if not methods or set(methods) - set(METHODS):
        raise ValueError(f"Choose methods from {', '.join(METHODS)}, not {methods}.")
    _check_out(out, [model, *files])
    ranker = load_ranker(model)
    for method in methods:
        if METHODS[method].needs_trees:
            ranker.need_trees(method)
    docs, *given = read_files(files, first_id, n_features, ranker.feature_names or [])
    for path, documents in zip(files, [docs, *given]):
        _check_finite(path, documents)
    ranker.predict(docs[:1])  # a mismatch of features is the documents' fault before it is the background's
    drawn = np.sort(np.random.default_rng(seed).permutation(len(docs))[:BACKGROUND_ROWS])
    typical = given[0] if given else docs[drawn]
    typical = replace(typical, feature_names=make_context(ranker, typical).feature_names)
    about = {
        "format_version": FORMAT_VERSION,
        "ltrnb_version": version("ltrnb"),
        "n_samples": int(n_samples),
        "seed": int(seed),
        "first_id": first_id,
        "n_features": len(docs.feature_names),
        "features": typical.feature_names,
        "background_rows": len(typical),
        "background": None,
        **dict(zip(("model", "data", "background"), map(_describe, (model, *files)))),
    }
    key = joblib.hash((code_version(), about, docs.qid))
    job = Job(key, code_version(), ranker, typical, n_samples, seed)
    queries = docs.groups()
    with parts_folder(out, key) as folder:
        parts = [
            Part(method, rows, folder / f"{key}-{method}-{number}.part")
            for method in methods
            for number, rows in enumerate(
                _groups(queries, PART_ROWS // 10 if METHODS[method].sampled else PART_ROWS)
            )
        ]
        todo = [part for part in parts if not is_saved(part)]
        total = len(docs) * len(methods)
        done = total - sum(len(part.rows) for part in todo)
        with tqdm(desc=out.name, total=total, initial=done, unit="doc", delay=2) as progress:
            for part, arrays in (
                on_dask(job, docs, todo, scheduler) if scheduler else locally(job, docs, todo)
            ):
                with part.path.open("wb") as file:
                    np.savez(file, **arrays)  # type: ignore[arg-type]
                progress.update(len(part.rows))
        about |= {"methods": methods, "kinds": {method: METHODS[method].kind for method in methods}}
        join(docs, parts, out, folder / f"{key}-table.part", about)
    return out
