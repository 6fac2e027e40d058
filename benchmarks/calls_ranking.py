"""The calls and commands on ranking data, for ``calls.py``."""

import io
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from questions import LIST, write_log
from scipy.stats import rankdata
from sklearn.neural_network import MLPRegressor

import ltrnb
from ltrnb import measures, plots, questions, rankers, sem
from ltrnb.explainers import prepare
from ltrnb.plots.explorer import Explorer
from ltrnb.study import Study
from ltrnb.study.plain import plain_numbers

QUERY, A, B = "oak desk 77", "P-1545", "P-1541"
COMMANDS = {
    "why": ["old.txt", "log.parquet", "--query", QUERY, "--doc", A],
    "diff": ["old.txt", "new.txt", "log.parquet"],
    "importance": ["old.txt", "log.parquet"],
    "exposure": ["old.txt", "log.parquet", "--by", "brand"],
    "explain": ["old.txt", "log.parquet", "--method", "tree_shap", "--out", "why.parquet"],
    "trace": ["first.parquet", "served.parquet", "--qrels", "qrels.parquet"],
    "sweep": ["grid.yml", "--out", "sweep.csv"],
}
GRID = "chapters: [16_leaderboard]\ndataset: [log.parquet]\nmodel: [old.txt]\n"
SAMPLED = ("lime", "lirme", "exs_score", "exs_binary", "exs_rank", "kernel_shap")


def command(*arguments: str) -> None:
    subprocess.run(["ltrnb", *arguments], check=True, capture_output=True)


def ranking_calls(n_rows: int) -> dict[str, Callable[[], Any]]:
    """Write a log, its models and its runs into the working folder, and return the calls by name."""
    write_log(Path(), n_rows)
    pd.read_parquet("log.parquet").to_csv("log.csv", index=False)
    Path("grid.yml").write_text(GRID)
    docs = ltrnb.read_ranking("log.parquet")
    old, new = ltrnb.load_ranker("old.txt"), ltrnb.load_ranker("new.txt")
    some = docs[: len(docs) // 100]
    scores = old.predict(docs)
    lpi = {"lpi": ltrnb.explain(old, some, background=docs)}
    lime = ltrnb.explain(old, some, "lime", background=docs)
    blocks = measures.explain_in_blocks(old, some, ["lpi", "lime"], background=docs)
    values = ltrnb.evaluate(old, some, blocks, background=docs)
    curves = measures.curves(old, some, lpi, background=docs)
    board = measures.compare(values)

    run = pd.DataFrame({"qid": docs.qid, "doc_id": docs.doc_id, "score": docs.X[:, 0]})
    served = run.assign(score=scores)[np.arange(len(run)) % LIST < 15]
    served.to_parquet("served.parquet")
    run.to_parquet("first.parquet")
    run.drop(columns="score").assign(grade=docs.y).to_parquet("qrels.parquet")
    three = ltrnb.read_ranking("log.parquet", features=docs.feature_names[:3])
    columns = pd.DataFrame(docs.X[:, :20], columns=docs.feature_names[:20]).drop(columns="x4")

    network = MLPRegressor(hidden_layer_sizes=[64], early_stopping=True, random_state=0)
    network.fit(np.nan_to_num(docs.X[:2000]), docs.y[:2000])

    def function(X: np.ndarray) -> np.ndarray:
        return network.predict(np.nan_to_num(X))

    def fuse(X: np.ndarray) -> np.ndarray:
        return np.sum(1 / (60 + rankdata(-X, axis=0)), axis=1)

    def trace(last: pd.DataFrame = served) -> questions.Trace:
        return ltrnb.trace({"first": run}, {"served": last}, qrels="qrels.parquet")

    def drawn(figure: Any) -> None:
        figure.savefig(io.BytesIO())
        plt.close(figure)

    def live() -> dict[str, Any]:
        slide = plots.Slide(old, docs[:LIST], 0, "x0", background=docs)
        return plots.live(lambda value: [slide.staircase(value)], {"Value": slide.slider(15)}).to_dict()

    fused = rankers.as_ranker(fuse, listwise=True)
    typical: dict[str, Any] = {"background": docs}
    calls = {
        "read_ranking, Parquet": lambda: ltrnb.read_ranking("log.parquet"),
        "read_ranking, CSV": lambda: ltrnb.read_ranking("log.csv"),
        "load_dataset": lambda: ltrnb.load_dataset("log.parquet"),
        "load_ranker": lambda: ltrnb.load_ranker("old.txt"),
        "train": lambda: ltrnb.train(docs),
        "Study": lambda: Study("log.parquet", model="old.txt").leaderboard(["lpi", "random"]),
        "plain_numbers": lambda: plain_numbers(Study("log.parquet", model="old.txt")),
        "Documents.to_frame": docs.to_frame,
        "ndcg": lambda: rankers.ndcg(docs, scores),
        "partial_scores": lambda: rankers.partial_scores(old, docs, [0.1, 0.5, 1]),
        "tree_table": lambda: rankers.tree_table(old, docs[:1]),
        "explain, tree_shap": lambda: ltrnb.explain(old, docs, "tree_shap", **typical),
        "explain, lpi": lambda: ltrnb.explain(old, docs, "lpi", **typical),
    }
    for method in (*SAMPLED, "greedy", "lpi_weighted", "occlusion", "global", "random"):
        calls[f"explain, {method} (1%)"] = partial(ltrnb.explain, old, some, method, **typical)
    for method in ("lime", "kernel_shap", "lpi", "greedy"):
        calls[f"explain, {method} of a network (20)"] = partial(
            ltrnb.explain, function, docs[:LIST], method, **typical
        )
    calls |= {
        "prepare": lambda: prepare(old, "tree_shap", **typical),
        "interactions (1%)": lambda: ltrnb.interactions(old, some, **typical),
        "evaluate (1%)": lambda: ltrnb.evaluate(old, some, lpi, **typical),
        "curves (1%)": lambda: measures.curves(old, some, lpi, **typical),
        "compare (1%)": lambda: measures.compare(values),
        "agreement (1%)": lambda: measures.agreement(lpi | {"lime": lime}),
        "consistency (1%)": lambda: measures.consistency(old, some, "lime", **typical),
        "as_contributions (1%)": lambda: measures.as_contributions(lime, old, **typical),
        "explain_in_blocks (1%)": lambda: measures.explain_in_blocks(old, some, ["lime"], **typical),
        "leaderboard (1%)": lambda: ltrnb.leaderboard(old, some, ["lpi", "lime", "random"], **typical),
        "explain_pair": lambda: ltrnb.explain_pair(old, QUERY, A, B, documents=docs),
        "explain_pair, list-wise": lambda: ltrnb.explain_pair(fused, QUERY, A, B, documents=three),
        "explain_within_list": lambda: questions.explain_within_list(old, QUERY, documents=docs),
        "explain_order": lambda: ltrnb.explain_order(old, QUERY, documents=docs, **typical),
        "order_kept": lambda: questions.order_kept(
            old, QUERY, np.eye(21, dtype=bool), documents=docs, **typical
        ),
        "what_would_it_take": lambda: ltrnb.what_would_it_take(old, QUERY, A, documents=docs),
        "importance": lambda: ltrnb.importance(old, docs),
        "importance, list-wise (1%)": lambda: ltrnb.importance(fused, three[: len(some)]),
        "exposure": lambda: ltrnb.exposure(old, docs, by="brand"),
        "compare_rankers": lambda: ltrnb.compare_rankers(old, new, docs),
        "trace": lambda: trace().stages,
        "Trace.lost": lambda: trace().lost,
        "Trace.why": lambda: trace().why(docs.qid[0], docs.doc_id[0]),
        "Trace.compare": lambda: trace().compare(trace(served[::2])),
        "sem.efa": lambda: sem.efa(columns, 3),
        "sem.find_factors": lambda: sem.find_factors(columns.assign(score=scores), "score"),
        "plots.bar (1%)": lambda: drawn(plots.bar(lime)),
        "plots.waterfall": lambda: drawn(plots.waterfall(ltrnb.explain_pair(old, docs[:LIST], 0, 1))),
        "plots.heatmap (1%)": lambda: drawn(plots.heatmap(lime, some.qid[0])),
        "plots.side_by_side": lambda: drawn(plots.side_by_side(lpi | {"lime": lime})),
        "plots.curves (1%)": lambda: drawn(plots.curves(curves)),
        "plots.Slide": lambda: plots.Slide(old, docs[:LIST], 0, "x0", **typical).staircase(1),
        "plots.live": live,
        "Explorer": lambda: drawn(Explorer(old, docs, **typical).view()[1]),
        "plots.intervals": lambda: drawn(plots.intervals(board.table)),
    }
    for name, arguments in COMMANDS.items():
        calls[f"ltrnb {name}"] = partial(command, name, *arguments)
    calls["ltrnb copy"] = lambda: command("copy", tempfile.mkdtemp(dir="."))
    return calls
