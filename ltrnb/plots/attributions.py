"""Figures of explanations."""

from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ltrnb.explainers.explanation import KINDS, Explanation
from ltrnb.plots.names import colour, label, short, wrapped
from ltrnb.plots.style import BLUE, GREY, RED, grid, styled


def _strongest(sizes: np.ndarray, top: int) -> np.ndarray:
    return np.argsort(-np.nan_to_num(np.abs(sizes)), kind="stable")[:top]


def _bars(ax: Axes, explanation: Explanation, row: int, features: np.ndarray, names: list[str]) -> None:
    ax.barh(
        range(len(features)),
        np.nan_to_num(explanation.values[row, features]),
        color=colour(explanation.method),
    )
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set_yticks(range(len(features)), names)
    ax.set(ylim=(len(features) - 0.4, -0.6), title=label(explanation.method))
    if not explanation.defined[row]:
        ax.text(0.5, 0.5, "undefined", ha="center", transform=ax.transAxes, backgroundcolor="white")
        ax.set_xticks([])


def _with_values(explanation: Explanation, row: int, features: np.ndarray) -> list[str]:
    return [f"{short(explanation.feature_names[j])} = {explanation.X[row, j]:.3g}" for j in features]


@styled
def bar(explanation: Explanation, row: int = 0, *, top: int = 10, ax: Axes | None = None) -> Figure:
    """One document's strongest features, with their values."""
    features = _strongest(explanation.values[row], top)
    ax = ax or plt.subplots(figsize=(7.2, 1.1 + 0.27 * len(features)))[1]
    _bars(ax, explanation, row, features, _with_values(explanation, row, features))
    ax.set(xlabel=KINDS[explanation.kind].capitalize(), ylabel="Feature")
    return ax.figure  # type: ignore[return-value]


@styled
def side_by_side(explanations: Mapping[str, Explanation], row: int = 0, *, top: int = 8) -> Figure:
    """One document by several methods, on the features that matter most across them. Each has its own scale."""
    sizes = np.nan_to_num(np.abs([e.values[row] for e in explanations.values()]))
    features = _strongest(np.sum(sizes / np.maximum(sizes.sum(axis=1, keepdims=True), 1e-300), axis=0), top)
    figure, axes = grid(len(explanations), 3, 8.4, 1.1 + 0.18 * len(features), sharey=True)
    for ax, (name, explanation) in zip(axes, explanations.items()):
        _bars(ax, explanation, row, features, [short(explanation.feature_names[j], 30) for j in features])
        ax.set(title=label(name), xlabel=wrapped(KINDS[explanation.kind].capitalize(), 22))
        ax.locator_params(axis="x", nbins=3)
    figure.supylabel("Feature", fontsize=10)
    return figure


@styled
def heatmap(explanation: Explanation, qid: Any = None, *, top: int = 12, documents: int = 30) -> Figure:
    """One query (default: the first): its best documents by its strongest features. Grey is undefined."""
    own = explanation[
        pd.Series(explanation.qid).isin([explanation.qid[0] if qid is None else qid]).to_numpy()
    ]
    if not len(own):
        raise ValueError(f"The explanation has no query {qid!r}.")
    xlabel = "Rank of the document" + f" (the best {documents} of {len(own)})" * (len(own) > documents)
    own = own[np.argsort(-own.scores, kind="stable")[:documents]]
    features = _strongest(np.nansum(np.abs(own.values), axis=0), top)
    values, signed = own.values[:, features].T, own.kind != "magnitude"
    limit = np.abs(np.nan_to_num(values)).max() or 1
    figure, ax = plt.subplots(figsize=(7.6, 1.4 + 0.25 * len(features)))
    colours = plt.get_cmap("RdBu" if signed else "Oranges").with_extremes(bad=GREY)
    image = ax.imshow(values, cmap=colours, vmin=-limit * signed, vmax=limit, aspect="auto")
    figure.colorbar(image, label=wrapped(KINDS[own.kind].capitalize()))
    ax.set_yticks(range(len(features)), [short(own.feature_names[j]) for j in features])
    ranks = np.where(np.isnan(own.ranks), np.arange(len(own)) + 1, own.ranks)
    ax.set_xticks(range(0, len(own), 2), [f"{rank:.0f}" for rank in ranks[::2]])
    ax.set(xlabel=xlabel, ylabel="Feature", title=label(own.method))
    return figure


@styled
def waterfall(
    explanation: Explanation, row: int = 0, *, top: int = 8, start: str = "Reference", end: str = "Document"
) -> Figure:
    """Shapley values as steps from the base score, named ``start``, to the document's, named ``end``."""
    values, base, score = explanation.values[row], explanation.base[row], explanation.scores[row]
    if np.isnan(base):
        raise ValueError(
            f"A waterfall needs values that sum to a gap, and those of {explanation.method} do not."
        )
    features = _strongest(values, min(top, int(np.count_nonzero(values))))
    steps, names = list(values[features]), _with_values(explanation, row, features)
    if others := np.count_nonzero(values) - len(features):
        steps, names = [*steps, values.sum() - sum(steps)], [*names, f"{others} more, together"]
    levels, lines = base + np.cumsum([0, *steps]), np.arange(len(steps) + 2)
    figure, ax = plt.subplots(figsize=(7.2, 1.4 + 0.3 * len(steps)))
    bars = ax.barh(lines[1:-1], steps, left=levels[:-1], color=[BLUE if step > 0 else RED for step in steps])
    ax.bar_label(bars, [f"{step:+.2g}" for step in steps], padding=3, fontsize=9)
    ax.vlines(levels, lines[:-1], lines[1:], color=GREY, linewidth=0.8)
    ax.plot([base, score], lines[[0, -1]], "o", color="black")
    ax.set_yticks(lines, [f"{short(start)}: {base:.3g}", *names, f"{short(end)}: {score:.3g}"])
    ax.set(xlabel="Score", ylabel="Feature", ylim=(lines[-1] + 0.6, -0.6))
    ax.use_sticky_edges = False
    ax.margins(x=0.14)
    return figure
