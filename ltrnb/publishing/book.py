"""Build the book: decide which runs it needs, and lay their pages out under a table of contents."""

import io
import json
import re
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import nbformat
import yaml

from ltrnb.publishing import pages
from ltrnb.publishing.runs import Run, Value, choices, execute, records, resolve
from ltrnb.publishing.site import publish
from ltrnb.publishing.source import Chapter, read_chapters, read_source

REFERENCE = ["glossary", "notation", "definitions", "bibliography", "teaching"]
MANUAL = ["building", "own_data", "own_collection", "batches", "limits", "extending", "api", "benchmarks"]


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
        runs += [
            _run(c, common, chosen, i) for i in range(1, len(values)) for c in chapters if c.kind == kind
        ]
    outputs = execute(runs, jobs)
    if len(chosen["dataset"]) > 1:
        gathered = defaultdict(list)
        for each, output in zip(runs, outputs):
            for name, row in records(output) if each.chapter.kind == "dataset" else ():
                gathered[name].append({**row, "dataset": each.values["dataset"].label})
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "results.json").write_text(json.dumps(gathered))
            common["results"] = resolve("results", Path(folder, "results.json"))
            last = [_run(chapter, common, chosen, 0) for chapter in chapters if chapter.kind == "results"]
            runs, outputs = runs + last, outputs + execute(last, jobs)

    for chapter in chapters:
        del files[f"notebooks/{chapter.name}.ipynb"]
    students = _students(runs, files)
    publish(
        {**files, **_pages(runs, outputs, files), "student-notebooks.zip": _zip(students)},
        students,
        Path(out),
    )
    return Path(out, "html", "index.html").absolute()


def _run(chapter: Chapter, common: dict[str, Value], chosen: dict[str, list[Value]], position: int) -> Run:
    """The chapter on the dataset or collection at ``position``, unless it brings its own."""
    if chapter.kind in chosen:
        values = {**common, chapter.kind: chosen[chapter.kind][position]}
    else:
        own = {kind: resolve(kind, chapter.defaults[kind]) for kind in chosen if kind in chapter.defaults}
        values = {name: value for name, value in common.items() if name not in ("model", "run")} | own
    return Run(chapter, {k: v for k, v in values.items() if k in chapter.defaults}, lesson=position == 0)


def _pages(runs: list[Run], outputs: list[dict], files: dict[str, bytes]) -> dict[str, bytes]:
    """A notebook for each run that has something to show, the front page's figure, and the contents."""
    staged = {"cover.html": b""}
    parts = defaultdict(list)
    for run, output in zip(runs, outputs):
        name, part, slug = run.chapter.name, run.chapter.part, ""
        if not run.lesson:
            kind = str(run.chapter.kind)
            part = f"{kind.capitalize()}: {run.values[kind].label}"
            slug = re.sub(r"[\W_]+", "-", run.values[kind].label.lower()).strip("-")[:40] or kind
            while f"notebooks/{name}-{slug}.ipynb" in staged:
                slug += "-2"
            name += f"-{slug}"
        page = pages.page(run, output, slug)
        if run.lesson or any(cell.get("outputs") for cell in page.cells):
            parts[part, run.lesson].append(f"notebooks/{name}")
            staged[f"notebooks/{name}.ipynb"] = nbformat.writes(page).encode()
        if not staged["cover.html"] and (figure := pages.cover(page)):
            link = (
                f'<p><a href="../notebooks/{quote(name)}.html">Read the chapter behind this figure.</a></p>'
            )
            staged["cover.html"] = (figure + link).encode()

    present = [Path(name).stem for name in files if re.fullmatch(r"book/[^/]+\.md", name)]
    others = [name for name in present if name not in ("index", *REFERENCE, *MANUAL)]
    for part, names in {"Reference": REFERENCE, "Manual": MANUAL + others}.items():
        parts[part, False] += [f"book/{name}" for name in names if name in present]
    contents = [
        {"caption": caption, "numbered": int(numbered), "chapters": [{"file": name} for name in names]}
        for (caption, numbered), names in parts.items()
        if names
    ]
    staged["_toc.yml"] = yaml.safe_dump(
        {"format": "jb-book", "root": "book/index", "parts": contents}
    ).encode()
    return staged


def _students(runs: list[Run], files: dict[str, bytes]) -> dict[str, bytes]:
    """The student notebooks, with the files that they link to."""
    lessons = [run for run in runs if run.lesson]
    linked = {
        name: data for name, data in files.items() if re.fullmatch(r"notebooks/.+|book/[^/]+\.md", name)
    }
    return linked | {
        f"notebooks/{r.chapter.name}.ipynb": nbformat.writes(pages.student(r)).encode() for r in lessons
    }


def _zip(files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(f"student/{name}"), content, zipfile.ZIP_DEFLATED)  # undated
    return buffer.getvalue()
