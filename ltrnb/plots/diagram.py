"""Path diagrams of structural equation models."""

import textwrap
from html import escape
from typing import TYPE_CHECKING

import numpy as np
import pygraphviz

from ltrnb.plots.style import BLUE, GREY, RED

if TYPE_CHECKING:
    from ltrnb.sem import Fit


def _text(*paragraphs: str, width: int = 24) -> str:
    """A Graphviz label that shows any text as it is."""
    printable = ("".join(c if c.isprintable() else " " for c in paragraph) for paragraph in paragraphs)
    lines = [line for paragraph in printable for line in textwrap.wrap(paragraph, width)]
    return "<" + ("<br/>".join(escape(line).replace("\\", "\\\\") for line in lines) or " ") + ">"


def path_graph(fit: "Fit") -> pygraphviz.AGraph:
    """The graph that `path_diagram` draws, for those who want to restyle it or save another format."""
    graph = pygraphviz.AGraph(directed=True, strict=False, rankdir="LR", dpi=100, nodesep=0.45, pad=0.1)
    for defaults in (graph.graph_attr, graph.node_attr, graph.edge_attr):
        defaults.update(fontname="Helvetica", fontsize=11)
    if not fit.admissible:
        graph.graph_attr["label"] = _text(
            f"No estimates are shown. {fit.reason.split(':')[0].rstrip('.')}.", width=50
        )
    nodes = {name: f"v{i}" for i, name in enumerate(fit.labels)}
    for name, label in fit.labels.items():
        explained = [f"R² = {fit.r2[name]:.2f}"] if fit.admissible and name in fit.r2 else []
        graph.add_node(
            nodes[name], label=_text(label, *explained), shape="ellipse" if name in fit.latent else "box"
        )
    for row in fit.estimates.itertuples():
        if row.lhs == row.rhs or (not row.free and (row.est == 0 or {row.lhs, row.rhs} <= {*fit.given})):
            continue
        style: dict[str, object] = {"color": GREY}
        if fit.admissible and np.isfinite(row.std):
            colour = GREY if row.op == "~~" else BLUE if row.std > 0 else RED
            # dot can abort the process on labelled edges within a column, so these get theirs after the layout.
            place = "xlabel" if row.op == "~~" else "label"
            style = {"color": colour, "fontcolor": colour, place: f"  {row.std:+z.2f}  "}
            style["style"] = "dashed" if row.pvalue >= 0.05 else "solid"
            style["penwidth"] = 0.8 + 2 * min(abs(row.std), 1) * (row.op != "~~")
        if row.op == "~~":
            style |= {"dir": "both", "constraint": "false"}
        ends = (row.rhs, row.lhs) if row.op == "~" else (row.lhs, row.rhs)
        graph.add_edge(*(nodes[end] for end in ends), arrowsize=0.7, **style)
    return graph


def path_diagram(fit: "Fit") -> bytes:
    """Draw a fit as a PNG.

    Boxes are manifest variables and ellipses latent ones. An arrow with one head is a path, and one with two a
    covariance. Numbers are standardised estimates, dashed where not significant. A variable with a cause shows
    its R² in place of an error arrow. Predictors that are taken as given always covary, and that is not drawn.
    A fit that is not admissible is drawn without numbers.
    """
    return path_graph(fit).draw(format="png", prog="dot")
