"""Figures of measures."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ltrnb.measures.evaluation import CURVES
from ltrnb.plots.names import colour, label, measure_label, wrapped
from ltrnb.plots.style import grid, styled


@styled
def curves(table: pd.DataFrame, *, x: str = "share", xlabel: str = "Share of the features, K") -> Figure:
    """A panel per ``measure`` and a line per ``method``: the mean ``value`` against ``x``."""
    panels = table.groupby("measure", sort=False)
    figure, axes = grid(len(panels), 2, 8, 3.3)
    for ax, (measure, own) in zip(axes, panels):
        for number, (method, rows) in enumerate(own.groupby("method", sort=False)):
            line = "--" if method in ("random", "zero") else "-"
            means, marker = rows.groupby(x)["value"].mean(), "osD^v<>PX*h"[number % 11]
            ax.plot(means, marker + line, markersize=4, color=colour(str(method)), label=label(str(method)))
        name = measure_label(str(measure))
        if x == "share" and measure in CURVES:  # the measure itself is the area under the line
            ax.set_title(name)
            name = f"Change of {'rank' if str(measure).endswith('rank') else 'score'}"
        ax.set(xlabel=xlabel, ylabel=wrapped(name, 36))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center")
    return figure


@styled
def intervals(table: pd.DataFrame) -> Figure:
    """A panel per ``measure``: each ``method``'s ``mean`` from ``low`` to ``high``, as in ``Leaderboard.table``."""
    methods, panels = list(table["method"].unique()), table.groupby("measure", sort=False)
    figure, axes = grid(len(panels), 2, 7.6, 0.9 + 0.2 * len(methods), sharey=True)
    for ax, (measure, own) in zip(axes, panels):
        for method, mean, low, high in own[["method", "mean", "low", "high"]].itertuples(index=False):
            line = methods.index(method)
            ax.plot([low, high], [line, line], color=colour(method))
            ax.plot(mean, line, "o", color=colour(method))
            if np.isnan(mean):
                ax.text(0.02, line, "undefined", va="center", fontsize=8, transform=ax.get_yaxis_transform())
        if own["mean"].max() > 100 * own["mean"].min() and own[["mean", "low"]].min(axis=None) > 0:
            ax.set_xscale("log")
        ax.set_yticks(range(len(methods)), map(label, methods))
        ax.set(xlabel=wrapped(measure_label(str(measure)), 40), ylim=(len(methods) - 0.4, -0.6))
        ax.grid(axis="y", linewidth=0.3)
    figure.supylabel("Explainer", fontsize=10)
    return figure
