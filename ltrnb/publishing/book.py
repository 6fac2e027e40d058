"""Build the book: decide which runs it needs, execute them, and publish their pages."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ltrnb.publishing.layout import lay_out
from ltrnb.publishing.runs import Outputs, Run, Value, choices, execute, records, resolve
from ltrnb.publishing.site import publish
from ltrnb.publishing.source import Chapter, read_chapters, read_source


def build(
    *,
    datasets: Sequence[str | Path] = ("apidocs",),
    collections: Sequence[str | Path] = ("apidocs",),
    model: str | Path = "",
    run: str | Path = "",
    out: str | Path = "_build",
    source: str | Path | None = None,
    n_queries: int | None = None,
    n_samples: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
) -> Path:
    """Run every chapter and publish the book.

    Parameters
    ----------
    datasets, collections : sequence of names or paths
        The first of each carries the lessons; each further one gets a part with results alone.
    model, run : path, optional
        A ranker to explain on every dataset, and a TREC run on the one collection.
    out : path
        The book goes to ``out/html`` and the student notebooks to ``out/student``.
    source : path, optional
        A folder made by :func:`copy`.
    n_queries, n_samples, seed : int, optional
        Replace the notebooks' own values.
    jobs : int, optional
        How many chapters run at once. The default is one for each core, up to four.

    Returns
    -------
    pathlib.Path
        The file to open in a browser.
    """
    if run and len(set(collections)) > 1:
        raise ValueError("a run file belongs to one collection, but several were given")
    files = read_source(source)
    chapters = read_chapters(files)
    options = {"model": model, "run": run, "n_queries": n_queries, "n_samples": n_samples, "seed": seed}
    common = {name: resolve(name, value) for name, value in options.items() if value not in ("", None)}
    chosen = {"dataset": choices("dataset", datasets), "collection": choices("collection", collections)}
    Path(out).mkdir(parents=True, exist_ok=True)

    runs = [_run(chapter, common, chosen, 0) for chapter in chapters if chapter.kind != "results"]
    for kind, values in chosen.items():
        for position in range(1, len(values)):
            runs += [_run(chapter, common, chosen, position) for chapter in chapters if chapter.kind == kind]
    outputs = execute(runs, jobs)
    if len(chosen["dataset"]) > 1:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "results.json").write_text(json.dumps(_gather(runs, outputs)))
            common["results"] = resolve("results", Path(folder, "results.json"))
            last = [_run(chapter, common, chosen, 0) for chapter in chapters if chapter.kind == "results"]
            runs, outputs = runs + last, outputs + execute(last, jobs)
    publish(*lay_out(files, runs, outputs), Path(out))
    return Path(out, "html", "index.html").absolute()


def _run(chapter: Chapter, common: dict[str, Value], chosen: dict[str, list[Value]], position: int) -> Run:
    """The chapter on the dataset or collection at ``position``, unless it brings its own."""
    if chapter.kind in chosen:
        values = {**common, chapter.kind: chosen[chapter.kind][position]}
    else:
        own = {kind: resolve(kind, chapter.defaults[kind]) for kind in chosen if kind in chapter.defaults}
        values = {name: value for name, value in common.items() if name not in ("model", "run")} | own
    return Run(chapter, {k: v for k, v in values.items() if k in chapter.defaults}, lesson=position == 0)


def _gather(runs: list[Run], outputs: list[Outputs]) -> dict[str, list[dict]]:
    """The rows that the runs on datasets recorded, by the record's name, each with its dataset."""
    gathered = defaultdict(list)
    for run, output in zip(runs, outputs):
        if run.chapter.kind == "dataset":
            for name, row in records(output):
                gathered[name].append({**row, "dataset": run.values["dataset"].label})
    return gathered
