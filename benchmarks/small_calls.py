"""One document, one pair or one page of results, beside LightGBM's own contributions and shapiq.

Every call gets documents that it has not seen. shapiq needs Python 3.12, so it runs in an environment of its own:

    micromamba create --prefix ./shapiq --channel conda-forge python=3.12 pip
    ./shapiq/bin/pip install shapiq==1.8.0 lightgbm
    python benchmarks/small_calls.py --shapiq ./shapiq/bin/python
"""

import argparse
import compileall
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from common import print_table, timed
from models import Case, case

import ltrnb
from ltrnb.explainers import prepare
from ltrnb.files import data_folder

PAGE = 20
SECONDS = 10  # for each measurement, unless it has all its calls sooner
MOST_CALLS = 1000
SHAPIQ = """
import json, sys, time
import lightgbm, numpy as np, shapiq
model, data = lightgbm.Booster(model_file=sys.argv[1]), np.load(sys.argv[2])
peer = shapiq.TreeExplainer(model, mode="interventional", reference_dataset=data["background"])
times, values = [], []
for row in data["X"]:
    start = time.perf_counter()
    values.append(peer.explain(row).get_n_order_values(1).tolist())
    times.append(time.perf_counter() - start)
print(json.dumps({"times": times[1:], "values": values}))
"""


def latencies(call: Callable[[np.ndarray], Any], X: np.ndarray, size: int) -> np.ndarray:
    """Milliseconds, after one call that is not counted."""
    call(X[:size])
    times: list[float] = []
    while sum(times) < SECONDS and len(times) < MOST_CALLS:
        first = (len(times) + 1) * size % (len(X) - size)
        times.append(timed(call, X[first : first + size])[1])
    return 1e3 * np.array(times)


def shapiq(python: str, c: Case, ranker: Any, folder: Path) -> np.ndarray:
    """Its milliseconds for a document, once its explainer is made. Its values must be ours."""
    X = c.X[:: len(c.X) // 20]
    np.savez(folder / "rows.npz", X=X, background=c.background)
    command = [python, "-c", SHAPIQ, str(c.path), str(folder / "rows.npz")]
    found = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()[-1])
    ours = ltrnb.explain(ranker, X, "tree_shap", background=c.background).values
    print(
        f"shapiq's values differ from ours by up to {np.abs(ours - found['values']).max():.0e}",
        file=sys.stderr,
    )
    return 1e3 * np.array(found["times"])


def small_calls(c: Case, shapiq_python: str | None, folder: Path) -> Iterator[list[str]]:
    ranker = ltrnb.load_ranker(c.path)
    prepared = prepare(ranker, "tree_shap", background=c.background)

    def again(rows: np.ndarray) -> Any:
        return ltrnb.explain(ranker, rows, "tree_shap", background=c.background)

    def own(size: int) -> tuple[str, np.ndarray]:
        return "`pred_contrib`", latencies(lambda rows: c.booster.predict(rows, pred_contrib=True), c.X, size)

    def row(work: str, ours: np.ndarray, peer: str, theirs: np.ndarray) -> list[str]:
        median, slow, other = np.median(ours), np.percentile(ours, 99), np.median(theirs)
        return [
            work,
            f"{median:.3g}",
            f"{slow:.3g}",
            f"{len(ours):,}",
            peer,
            f"{other:.3g}",
            f"{other / median:.1f}",
        ]

    page, one = latencies(prepared, c.X, PAGE), latencies(prepared, c.X, 1)
    repeated = latencies(again, c.X, 1)
    pair = latencies(lambda rows: ltrnb.explain_pair(ranker, rows, 0, 1), c.X, PAGE)
    # The peers come last, since their idle threads would take the cores for a while.
    own_page, own_one = own(PAGE), own(1)
    yield row(f"{PAGE} documents, after `prepare`", page, *own_page)
    yield row("One document, after `prepare`", one, *own_one)
    peer = ("shapiq", shapiq(shapiq_python, c, ranker, folder)) if shapiq_python else own_one
    yield row("`explain` of one document, again", repeated, *peer)
    yield row(f"`explain_pair` in a page of {PAGE}", pair, *own_page)


def command_line(model: Path, folder: Path) -> list[str]:
    """Seconds for ``ltrnb why`` before Numba has compiled anything, and in later runs. Each is a median of five."""
    data = data_folder() / "mq2008" / "Fold1" / "test.txt"
    docs = ltrnb.read_ranking(data)
    program = "import sys; from ltrnb.cli import main; sys.exit(main())"
    question = ["why", model, data, "--query", str(docs.qid[0]), "--doc", str(docs.doc_id[0])]
    command = [sys.executable, "-c", program, *question]
    compileall.compile_dir(Path(ltrnb.__file__).parent, quiet=1)  # as pip does when it installs

    def first_and_later() -> list[float]:
        environment = os.environ | {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)}
        return [
            timed(subprocess.run, command, env=environment, capture_output=True, check=True)[1]
            for _ in range(2)
        ]

    return [f"{seconds:.2f}" for seconds in np.median([first_and_later() for _ in range(5)], axis=0)]


def main() -> None:
    models = ["default", "lightgbm-1000x255"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shapiq", metavar="PYTHON", help="a Python that has shapiq, for the default model")
    parser.add_argument("--folder", type=Path, help="where to keep the trained models")
    parser.add_argument("--models", nargs="+", default=models, choices=models)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        cases = {name: case(name, options.folder or Path(scratch)) for name in options.models}
        for name, c in cases.items():
            header = [name, "Median, ms", "99th percentile", "Calls", "Peer", "Its median", "Times as fast"]
            print_table(header, small_calls(c, options.shapiq if name == "default" else None, Path(scratch)))
        rows = ([name, *command_line(c.path, Path(scratch))] for name, c in cases.items())
        print_table(["`ltrnb why`", "First, s", "Later, s"], rows)


if __name__ == "__main__":
    main()
