"""Figures of explanations and measures. Each function returns a matplotlib figure."""

from ltrnb.plots.attributions import bar, heatmap, side_by_side, waterfall
from ltrnb.plots.names import colour, label, measure_label, short
from ltrnb.plots.results import curves, intervals
from ltrnb.plots.style import use_style

__all__ = [
    "bar",
    "colour",
    "curves",
    "heatmap",
    "intervals",
    "label",
    "measure_label",
    "short",
    "side_by_side",
    "use_style",
    "waterfall",
]
