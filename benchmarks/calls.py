"""The time of every public call and command, on a small input and on one a hundred times its size.

Usage: python benchmarks/calls.py [NAME ...]
"""

import contextlib
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from calls_ranking import ranking_calls
from calls_text import text_calls
from common import print_table, timed
from questions import LIST

import ltrnb
from ltrnb.rankers.trees import recent

SIZES = (2_000, 200_000)
Calls = dict[str, Callable[[], Any]]


def afresh(call: Callable[[], Any]) -> float:
    """The time of a call that no earlier call's stored results, or work on the background, can serve."""
    os.environ["LTRNB_CACHE"] = tempfile.mkdtemp(dir=Path.cwd())
    recent.forget()
    return timed(call)[1]


def seconds(make_calls: Callable[[int], Calls], size: int, wanted: list[str]) -> dict[str, float]:
    """A short call is timed twice, so that compiling and imports do not count."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["LTRNB_CACHE"] = folder
        repeats = 2 if size == SIZES[0] else 1
        return {
            name: min(afresh(call) for _ in range(repeats))
            for name, call in make_calls(size).items()
            if not wanted or name in wanted
        }


def growth() -> Iterator[list[Any]]:
    """`importance` of a plain function on 100 lists, beside the time spent inside that function."""
    for n_features in (20, 200):
        rng = np.random.default_rng(0)
        X, weights = rng.normal(size=(100 * LIST, n_features)), rng.normal(size=n_features)
        inside: list[tuple[int, float]] = []

        def function(rows: np.ndarray, weights: np.ndarray = weights, inside: list = inside) -> np.ndarray:
            scores, taken = timed(lambda: np.tanh(rows @ weights))
            inside.append((len(rows), taken))
            return scores

        ltrnb.importance(function, X[:LIST], qid=np.zeros(LIST))
        inside.clear()
        total = timed(ltrnb.importance, function, X, qid=np.arange(len(X)) // LIST)[1]
        n_rows, own = np.sum(inside, axis=0)
        yield [n_features, f"{n_rows:,.0f}", f"{own:.2f}", f"{total:.2f}"]


if __name__ == "__main__":
    for make_calls, unit in ((ranking_calls, "rows"), (text_calls, "texts")):
        small, large = (seconds(make_calls, size, sys.argv[1:]) for size in SIZES)
        header = ["Call", *(f"{size:,} {unit}, s" for size in SIZES)]
        rows = [[f"`{name}`", f"{small[name]:.3f}", f"{large[name]:.2f}"] for name in small]
        print_table(header, [*rows, ["All", f"{sum(small.values()):.1f}", f"{sum(large.values()):.1f}"]])
    if not sys.argv[1:]:
        print_table(["Features", "Rows scored", "In the function, s", "In all, s"], growth())
