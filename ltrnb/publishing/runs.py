"""Runs of chapters: their parameters, their cache keys, and the tables that they record."""

import html
import json
import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import nbformat
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from papermill import PapermillExecutionError
from tqdm import tqdm

from ltrnb import cache, datasets, text
from ltrnb.datasets.catalogue import BUILT_IN, PUBLIC, locate
from ltrnb.publishing.kernels import Kernels
from ltrnb.publishing.source import Chapter, tagged

_LIBRARIES = ("matplotlib", "seaborn", "shap", "lime", "pygraphviz")  # beyond those of cache.code_version
_NAMED = {"dataset": BUILT_IN + PUBLIC, "collection": ("apidocs", "cranfield")}  # these win over paths
_FILES = ("model", "run", "results")
Outputs = dict[str, list[NotebookNode]]  # by the id of the cell


@dataclass(frozen=True)
class Value:
    """A parameter's value in the kernel, in the published code, in headings and tables, and in the cache."""

    given: Any
    shown: Any
    label: Any
    content: Any = None


def resolve(name: str, value: Any) -> Value:
    """Find and fingerprint whatever a parameter refers to, so that a wrong name fails before any run."""
    if name not in (*_NAMED, *_FILES) or (name in _FILES and not value):
        return Value(value, value, value)
    value = str(value)
    path = Path(os.path.abspath(Path(value).expanduser()))
    if name in _FILES:
        if not path.is_file():
            raise ValueError(f"there is no {name} file {value}")
        return Value(str(path), path.name, path.name, cache.digest([path]))
    content = (datasets if name == "dataset" else text).fingerprint(value)
    if value in _NAMED[name]:
        return Value(value, value, value, content)
    given = str(path) if path.exists() else value  # else under LTRNB_DATA
    label = locate(value)[0] if name == "dataset" else path.name
    return Value(given, path.name if path.exists() else value, label, (label, content))


def choices(name: str, given: Sequence[Any]) -> list[Value]:
    """The distinct values of a parameter, labelled so that two files of one name can be told apart."""
    resolved = [resolve(name, value) for value in given]
    values = [value for i, value in enumerate(resolved) if value not in resolved[:i]]
    labels = [value.label for value in values]
    return [
        replace(value, label=f"{value.label} ({i})") if labels.count(value.label) > 1 else value
        for i, value in enumerate(values, 1)
    ]


@dataclass(frozen=True)
class Run:
    """A chapter with values for some of its parameters. Without ``lesson``, cells so tagged are left out."""

    chapter: Chapter
    values: dict[str, Value]
    lesson: bool = True

    def __str__(self) -> str:
        subject = self.values.get("dataset") or self.values.get("collection")
        return self.chapter.name + (f" on {subject.label}" if subject else "")


def _execute(run: Run, kernels: Kernels) -> Outputs:
    code = [cell for cell in run.chapter.notebook.cells if cell.cell_type == "code"]
    cells = [cell for cell in code if run.lesson or not tagged(cell, "lesson")]

    def compute() -> str:
        notebook = NotebookNode({**run.chapter.notebook, "cells": cells})
        try:
            done = kernels.execute(notebook, {name: value.given for name, value in run.values.items()})
        except DeadKernelError:
            raise ValueError(f"the kernel of {run} died; if memory ran out, try --jobs 1") from None
        except PapermillExecutionError as error:
            cell = next((cell.id for cell in cells if cell.source == error.source), "the parameters")
            failure = ValueError(f"{run} failed in {cell.replace('-', ' ')}: {error.ename}: {error.evalue}")
            if error.ename != "ValueError":  # a fault in the chapter rather than in its input
                failure.add_note(re.sub(r"\x1b\[[\d;]*m", "", "\n".join(error.traceback)))
            raise failure from None
        saved = json.dumps([cell.outputs for cell in done.cells if not tagged(cell, "injected-parameters")])
        for value in (value for value in run.values.values() if value.given != value.shown):
            for form in (str, html.escape):  # a path that the chapter prints loses its folders
                whole, short = (json.dumps(form(path))[1:-1] for path in (value.given, value.shown))
                saved = saved.replace(whole, short)
        return saved

    known = {name: (value.shown, value.content) for name, value in run.values.items()}
    key = json.dumps([[cell.source for cell in cells], known, list(map(version, _LIBRARIES))], sort_keys=True)
    outputs = nbformat.from_dict(json.loads(cache.cached(("chapter", key), compute)))
    return dict(zip((cell.id for cell in cells), outputs, strict=True))


def execute(runs: Sequence[Run], jobs: int | None = None) -> list[Outputs]:
    """Each run's outputs, from the cache or from a kernel. The first failure stops the rest."""
    jobs = jobs or min(joblib.cpu_count(), 4)
    kernels = Kernels(parallel=jobs > 1)
    with ThreadPoolExecutor(jobs) as pool:
        futures = {pool.submit(_execute, run, kernels): run for run in runs}
        try:
            with tqdm(as_completed(futures), "Running chapters", len(runs), delay=2, unit="run") as progress:
                for future in progress:
                    future.result()
                    progress.set_postfix_str(str(futures[future]), refresh=False)
        finally:
            running = {future for future in futures if not future.cancel()}
            while running := wait(running, timeout=0.1).not_done:
                kernels.kill()
    return [future.result() for future in futures]


def records(outputs: Outputs) -> Iterator[tuple[str, dict[str, Any]]]:
    """The name and the row, for every row that a run gave to :func:`ltrnb.page.record`."""
    for output in (output for cell in outputs.values() for output in cell):
        if record := output.get("metadata", {}).get("ltrnb"):
            yield from ((record.record, row) for row in record.rows)
