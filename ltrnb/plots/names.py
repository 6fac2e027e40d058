"""The one label and colour that each explainer and measure has in every figure."""

import textwrap
import zlib

from ltrnb.explainers import METHODS
from ltrnb.measures import MEASURES
from ltrnb.plots import style

_COLOURS = {
    "lime": style.GREEN,
    "kernel_shap": style.BLUE,
    "tree_shap": style.SKY,
    "lirme": style.OLIVE,
    "exs_score": style.ORANGE,
    "exs_binary": style.PURPLE,
    "exs_rank": style.WINE,
    "lpi": style.RED,
    "greedy": style.INDIGO,
    "random": style.GREY,
    "zero": "black",
}
_SPARE = ("#44AA99", "#CC6677", "#117733", "#AA4499", "#DDCC77")  # Paul Tol's other muted colours


def label(method: str) -> str:
    """An explainer's name for readers."""
    return METHODS[method].label if method in METHODS else {"zero": "All zero"}.get(method, method)


def colour(method: str) -> str:
    """An explainer's colour."""
    return _COLOURS.get(method) or _SPARE[zlib.crc32(method.encode()) % len(_SPARE)]


def measure_label(measure: str) -> str:
    """A measure's name for readers, with its better direction."""
    if measure not in MEASURES:
        return measure
    return f"{MEASURES[measure].label} ({MEASURES[measure].better} is better)".replace(") (", "; ")


def short(name: object, width: int = 36) -> str:
    """A feature's or a document's name, cut in the middle to fit an axis."""
    text = " ".join(str(name).split())
    return text if len(text) <= width else f"{text[: width // 2 - 1]}…{text[-width // 2 :]}"


def wrapped(text: str, width: int = 28) -> str:
    """A long axis label on several lines."""
    return textwrap.fill(text, width)
