"""Figures of explanations and measures. Each function returns a matplotlib figure."""

from ltrnb.plots.attributions import bar, heatmap, side_by_side, waterfall
from ltrnb.plots.names import colour, label, measure_label, short
from ltrnb.plots.results import curves, intervals
from ltrnb.plots.style import use_style

__all__ = [
    *("bar", "heatmap", "side_by_side", "waterfall", "curves", "intervals"),
    *("colour", "label", "measure_label", "short", "use_style"),
]
