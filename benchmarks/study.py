"""The LambdaMART study at its own size and at ten times that, and the greedy explainer against its methods."""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np
from common import in_fresh_process, peak_bytes, print_table, timed

import ltrnb
from ltrnb.measures import compare, evaluate, released

PAPER = [method for method in released.METHODS if method != "random"]


def whole_study(n: int) -> tuple[float, int]:
    """Read MQ2008, train, and run the paper's eight methods, every measure and the tests, with no cache."""

    def run() -> None:
        data = ltrnb.load_dataset("mq2008")
        docs = (data.test if n <= len(data.test) else data.train)[:n]
        ltrnb.leaderboard(ltrnb.train(data), docs, released.METHODS, background=data.train, n_samples=3000)

    return timed(run)[1], peak_bytes()


def greedy(name: str, seed: int) -> Iterator[tuple]:
    """The explainers see one half of the training rows, and the second masking draws on the other."""
    data, rng = ltrnb.load_dataset(name), np.random.default_rng(seed)
    seen, unseen = (data.train[half] for half in np.array_split(rng.permutation(len(data.train)), 2))
    ranker, docs = ltrnb.train(data), data.test
    options: dict[str, Any] = {"rows": np.sort(rng.permutation(len(docs))[:600]), "seed": seed}
    found = {
        method: ltrnb.explain(ranker, docs, method, background=seen, **options)
        for method in ["greedy", *PAPER]
    }
    for masking, fills in (("mean", seen), ("background", unseen)):
        measures = ["validity", "completeness"]
        board = compare(
            evaluate(ranker, docs, found, background=fills, masking=masking, measures=measures, **options)
        )
        for measure, means in board.wide().items():
            rival = means[PAPER].idxmin() if measure == "validity" else means[PAPER].idxmax()
            beaten = board.table.query("method == 'greedy' and measure == @measure")["beats"].item()
            figures = (
                f"{means['greedy']:.4f}",
                f"{means[rival]:.4f} (`{rival}`)",
                f"{means['greedy'] / means[rival]:.2f}",
            )
            yield name, masking, measure, *figures, f"{len(beaten)} of {len(PAPER)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="of the trial of greedy")
    seed = parser.parse_args().seed
    in_fresh_process(whole_study, 30)  # fills Numba's cache on a new installation
    runs = ((n, *in_fresh_process(whole_study, n)) for n in (607, 6070))
    print_table(
        ["Documents", "Seconds", "Peak GB"],
        ((f"{n:,}", f"{s:.1f}", f"{peak / 1e9:.2f}") for n, s, peak in runs),
    )
    header = [
        "Dataset",
        "Masking",
        "Measure",
        "`greedy`",
        "Best of the paper's",
        "Ratio",
        "Beaten significantly",
    ]
    print_table(header, (row for name in ("mq2008", "mslr-sample", "apidocs") for row in greedy(name, seed)))


if __name__ == "__main__":
    main()
