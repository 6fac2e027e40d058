"""Explain every document of a file: by groups of queries, resumably, here or on a Dask cluster."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from ltrnb.batch.output import is_saved, join, parts_folder
from ltrnb.batch.work import Job, Part, locally, on_dask
from ltrnb.cache import code_version
from ltrnb.datasets import files_behind, read_files
from ltrnb.explainers import METHODS
from ltrnb.explainers.methods import LONG_RUN, find_method
from ltrnb.files import sha256, unchanged
from ltrnb.progress import tqdm
from ltrnb.rankers import Ranker
from ltrnb.rankers.binding import Context, bind
from ltrnb.rankers.formats import load_for_command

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
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise ValueError(f"{out} is an input. Choose another name for the output.")
    if folders := [path for path in inputs if path.is_dir() and out.resolve().is_relative_to(path.resolve())]:
        raise ValueError(f"{out} would become a part of the input {folders[0]}. Write it elsewhere.")


def _bound(ranker: Ranker, paths: list[Path], seed: int, options: dict[str, Any]) -> Context:
    """The first file's documents, against the second file or else a sample of their own."""
    docs, *typical = read_files(paths, [ranker.schema], **options)
    context = bind(ranker, docs, *typical, holder=str(paths[0]))
    if said := str(context.docs.reading):
        print(said, file=sys.stderr)
    if ranker.link:
        print(f"Scores and attributions are on the margin, before the {ranker.link} link.", file=sys.stderr)
    if not typical:
        drawn = np.sort(np.random.default_rng(seed).permutation(len(docs))[:BACKGROUND_ROWS])
        context = replace(context, background=replace(context.background, X=context.docs.X[drawn]))
    return replace(context, docs=replace(context.docs, extra=None))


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
    **options: Any,
) -> Path:
    """Write a table with a row per method and document: qid, doc_id, score, rank, method and the features.

    Finished parts wait in a folder beside ``out``, so the same call carries on after an interruption.

    Parameters
    ----------
    model
        A model file.
    data
        A ranking file, or a folder of Parquet parts. It needs no labels.
    out
        A ``.parquet`` or ``.csv`` file, which appears whole or not at all.
    methods
        Names, as for :func:`ltrnb.explain`.
    background
        A ranking file of typical documents, which is used whole. By default, 10,000 rows of ``data``.
    n_samples
        As for :func:`ltrnb.explain`.
    seed
        The seed of the methods and of the default background.
    scheduler
        The address of a Dask scheduler. By default the work is done in this process.
    **options
        Those of :func:`ltrnb.read_ranking`, such as ``query="search_id"`` or ``score="served"``, and those of
        :func:`ltrnb.load_ranker`.

    Returns
    -------
    Path
        The path ``out``.
    """
    model = Path(model).expanduser()
    out = Path(out).expanduser()
    paths = [Path(path).expanduser() for path in (data, background) if path is not None]
    methods = list(dict.fromkeys([methods] if isinstance(methods, str) else methods))
    if not methods:
        raise ValueError(f"Choose one or more methods from {', '.join(METHODS)}.")
    entries = {method: find_method(method) for method in methods}
    store = [Path(options["feature_store"])] if options.get("feature_store") else []
    inputs = [model, *store, *files_behind(paths)]
    _check_out(out, inputs)
    with unchanged(inputs):
        (ranker,), reading = load_for_command([model], options)
        for method in methods:
            if entries[method].needs_trees:
                ranker.need_trees(method)
        context = _bound(ranker, paths, seed, reading)
        described = [{"name": path.name, "sha256": sha256(path)} for path in (model, *paths)]
    docs = context.docs
    about = {
        "format_version": FORMAT_VERSION,
        "ltrnb_version": version("ltrnb"),
        "n_samples": int(n_samples),
        "seed": int(seed),
        "first_id": options.get("first_id"),
        "absent": options.get("absent"),
        "gaps": options.get("gaps"),
        "feature_store": sha256(store[0]) if store else None,
        "roles": dict(docs.reading.roles),
        "link": ranker.link,
        "n_features": len(docs.feature_names),
        "features": docs.feature_names,
        "background_rows": len(context.background.X),
        "background": None,
        **dict(zip(("model", "data", "background"), described)),
    }
    key = joblib.hash((code_version(), about, pd.util.hash_array(docs.qid), docs.levels))
    shared = replace(context, docs=docs[:0], background_qid=docs.qid[:0], long_run=len(docs) >= LONG_RUN)
    job = Job(key, code_version(), shared, n_samples, seed)
    queries = docs.groups()
    with parts_folder(out, key) as folder:
        parts = [
            Part(method, rows, folder / f"{key}-{method}-{number}.part")
            for method in methods
            for number, rows in enumerate(
                _groups(queries, PART_ROWS // 10 if entries[method].sampled else PART_ROWS)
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
        about |= {"methods": methods, "kinds": {method: entries[method].kind for method in methods}}
        join(docs, parts, out, folder / f"{key}-table.part", about)
    return out
