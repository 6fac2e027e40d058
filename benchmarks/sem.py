"""Structural equation models: agreement with lavaan, speed against it, and what the search finds.

Run ``python benchmarks/sem.py``, with LTRNB_DATA naming a folder that holds ``lavaan``, ``cranfield`` and
``vaswani``. Timing lavaan needs ``Rscript`` on the PATH. ``--all`` searches every query of each collection,
and plants 100 models of each kind.
"""

import argparse
import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from common import print_table, timed

from ltrnb import sem
from ltrnb.sem.syntax import complete, parse
from ltrnb.text import load_collection, result_lists

Row = tuple[str, str, str, bool | None]  # what, measured, target, met

PLANTED = {
    "regression": "rank ~ x1 + x2\nx1 ~~ x2 + x3 + x4\nx2 ~~ x3 + x4\nx3 ~~ x4",
    "chain": "x2 ~ x1\nx3 ~ x2\nrank ~ x3",
    "mediation": "length ~ x1 + x2\nrank ~ length + x1 + x3",
    "diamond": "x2 ~ x1\nx3 ~ x1\nx4 ~ x2 + x3\nrank ~ x4",
    "paths with correlated errors": "x3 ~ x1\nx4 ~ x2\nx3 ~~ x4\nrank ~ x3 + x4",
    "Equation 5": sem.specification("eq5"),
    "Equation 6": sem.specification("eq6"),
    "Equation 8": sem.specification("eq8"),
    "one factor, one correlated error": "xi1 =~ x1 + x2 + x3 + x4 + rank\nx1 ~~ x2",
    "factor with causes": "xi1 =~ rank + x3 + x4\nxi1 ~ x1 + x2",
    "factor with three causes": "xi1 =~ rank + length + x4\nxi1 ~ x1 + x2 + x3",
    "factor and a predictor": "xi1 =~ x1 + x2 + x3 + x4\nrank ~ xi1 + length",
    "factor between paths": "xi1 =~ x2 + x3 + x4\nxi1 ~ x1\nrank ~ xi1 + x1",
    "two factors": "xi1 =~ x1 + x2 + x3\nxi2 =~ x4 + length + rank",
    "two factors cause rank": "xi1 =~ x1 + x2 + x3\nxi2 =~ x4 + x5 + x6\nrank ~ xi1 + xi2",
    "one factor causes another": "xi1 =~ x1 + x2 + x3\nxi2 =~ x4 + x5 + rank\nxi2 ~ xi1 + length",
    "regression, independent terms": "rank ~ x1 + x2 + x3\nx1 ~~ x2 + x3 + x4\nx2 ~~ x3 + x4\nx3 ~~ x4",
    "path model, independent terms": "length ~ x1 + x2\nrank ~ length + x1 + x3 + x4",
    "factor with causes, independent terms": "xi1 =~ rank + length + x4\nxi1 ~ x1 + x2 + x3",
}
LAVAAN = """
suppressMessages(library(lavaan)); options(warn = -1)
jobs <- read.csv(file("stdin"))
for (i in c(1, seq_len(nrow(jobs)))) {
  data <- read.csv(jobs$file[i]); start <- Sys.time()
  try(fitMeasures(sem(jobs$model[i], data)), silent = TRUE)
  cat(as.numeric(Sys.time() - start, units = "secs"), "")
}
"""


def against_lavaan(folder: Path, quick: bool) -> Iterator[Row]:
    models = json.loads((folder / "models.json").read_text())
    expected = pd.read_csv(folder / "expected.csv").head(60 if quick else None)
    jobs = pd.DataFrame({"file": folder / "lists" / expected["file"], "model": expected["model"].map(models)})
    fits, seconds = zip(*(timed(sem.fit, model, pd.read_csv(file)) for file, model in jobs.to_numpy()))
    good, agree = expected["admissible"], expected["admissible"] == [fit.admissible for fit in fits]
    theirs = expected.loc[good, "chisq":]
    ours = pd.DataFrame([fit.measures for fit in fits]).loc[good, theirs.columns]
    gaps = (ours - theirs).abs().mask(ours.isna() != theirs.isna(), np.inf).max()
    large = gaps.index.isin(["chisq", "logl", "aic", "bic"])
    for what, gap, limit in (
        ("χ², logl, AIC, BIC", gaps[large].max(), 0.02),
        ("other measures", gaps[~large].max(), 1e-3),
    ):
        yield f"Largest gap to lavaan, {what}, {good.sum()} fits", f"{gap:.1e}", f"≤ {limit}", gap <= limit
    factor = good & jobs["model"].str.contains("=~")
    for what, rows, share in (("admissible factor models", factor, 7 / 8), ("other fits", ~factor, 0.95)):
        count = f"{agree[rows].sum()} of {rows.sum()}"
        yield f"Admissibility agrees, {what}", count, f"≥ {share:.1%}", agree[rows].mean() >= share

    if not shutil.which("Rscript"):
        yield (
            "Median fit",
            f"{np.median(seconds) * 1e3:.0f} ms; lavaan not timed: no Rscript on the PATH",
            "",
            None,
        )
        return
    r = subprocess.run(
        ["Rscript", "-e", LAVAAN], input=jobs.to_csv(), text=True, stdout=subprocess.PIPE, check=True
    )
    times = pd.DataFrame({"ours": seconds, "lavaan": np.array(r.stdout.split()[1:], float)}) * 1e3
    for name, (own, peer) in times.groupby(expected["model"]).median().iterrows():
        measured = f"{own:.0f} ms against {peer:.0f} ms: {peer / own:.1f}×"
        yield f"Median fit against sem + fitMeasures, {name}", measured, "≥ 2×", peer >= 2 * own


def plant(text: str, rng: np.random.Generator, *, correlated: bool, n: int = 2000) -> pd.DataFrame:
    """Normal rows from a model whose standardised paths (0.3 to 0.8) and correlations (0.3 to 0.5) are random."""
    model = complete(parse(text))
    size = len(model.names)
    while True:
        paths, errors = np.zeros((size, size)), np.eye(size)
        for link in (p.link for p in model.parameters if p.lhs != p.rhs and p.value != 0):
            i, j, sign = model.names.index(link.lhs), model.names.index(link.rhs), rng.choice([-1, 1])
            if link.op == "~":
                paths[i, j] = sign * rng.uniform(0.3, 0.8)
            elif correlated:
                errors[i, j] = errors[j, i] = sign * rng.uniform(0.3, 0.5)
        total, variances = np.linalg.inv(np.eye(size) - paths), np.ones(size)
        for _ in range(size):  # each pass gives unit variance to one more generation of effects
            sd = np.sqrt(variances.clip(0.01))
            cov = total @ (errors * np.outer(sd, sd)) @ total.T
            variances = sd**2 + 1 - cov.diagonal()
        if variances.min() > 0.15 and np.linalg.eigvalsh(errors)[0] > 0.15:
            rows = rng.multivariate_normal(np.zeros(size), cov, n, method="cholesky")
            return pd.DataFrame(rows, columns=model.names)[sorted(model.observed)]


def planted(trials: int, seed: int = 1) -> Iterator[Row]:
    """A model is recovered if the one found has its df and, on the same rows, its chi-square."""
    results = []
    for number, (kind, text) in enumerate(PLANTED.items()):
        for trial in range(trials):
            frame = plant(
                text, np.random.default_rng([seed, number, trial]), correlated="independent" not in kind
            )
            truth, best = sem.fit(text, frame), sem.search(frame).best
            gap = best.criterion - truth.criterion if best else np.inf
            same = best and best.measures["df"] == truth.measures["df"] and abs(gap) < 0.01
            results.append((kind, bool(same), not same and not gap > 0))
    table = pd.DataFrame(results, columns=["kind", "same", "beaten"])
    for kind, rows in [*table.groupby("kind", sort=False), ("all kinds", table)]:
        measured = f"{rows['same'].sum()} of {len(rows)}; in {rows['beaten'].sum()} more, the criterion prefers another"
        yield f"Planted model recovered: {kind}", measured, "≥ 90%", rows["same"].mean() >= 0.9


def real_lists(name: str, source: str | Path, n_queries: int | None) -> Iterator[Row]:
    lists = result_lists(load_collection(source), n_queries=n_queries)
    frames = {found.qid: found.frame for found in lists}
    table = sem.survey(frames)
    searched = table.index[table["model"] != ""][:20]
    seconds = float(np.median([timed(sem.search, frames[qid])[1] for qid in searched]))
    share = (table["pvalue"] >= 0.05).mean()
    yield f"{name}: not rejected by χ², {len(table)} lists", f"{share:.0%}", "≥ 80%", share >= 0.8
    yield (
        f"{name}: median df; median R² of rank",
        f"{table['df'].median():g}; {table['r2'].median():.2f}",
        "",
        None,
    )
    held = f"{(table['held_out_pvalue'] >= 0.05).mean():.0%}; {table['held_out_rmsea'].median():.3f}"
    yield f"{name}: held-out half not rejected; median RMSEA", held, "", None
    four = {found.qid: found.frame for found in lists[:30] if len(found.terms) == 4}
    paper = pd.concat(sem.fit_each(sem.specification(f"eq{number}"), four) for number in range(5, 9))
    fitting = f"{(paper['pvalue'] >= 0.05).sum()} of {len(paper)} fits"
    yield f"{name}: Equations 5 to 8 admissible and not rejected", fitting, "", None
    yield f"{name}: median search, {len(searched)} lists", f"{seconds:.2f} s", "< 1 s", seconds < 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a smoke run")
    parser.add_argument("--all", action="store_true", help="every query and more trials: about 15 minutes")
    options = parser.parse_args()
    data = Path(os.environ["LTRNB_DATA"])
    trials, n_queries = (1, 3) if options.quick else (100, None) if options.all else (20, 50)
    sources: dict[str, str | Path] = {
        "cranfield": "cranfield",
        "apidocs": "apidocs",
        "vaswani": data / "vaswani",
    }
    parts = [against_lavaan(data / "lavaan", options.quick), planted(trials)]
    parts += [real_lists(name, source, n_queries) for name, source in sources.items()]
    verdicts = {None: "", True: "yes", False: "NO"}
    print_table(
        ["What", "Measured", "Target", "Met"],
        ((*row[:3], verdicts[row[3]]) for part in parts for row in part),
    )


if __name__ == "__main__":
    main()
