"""Point-wise explanations of a ranker's scores."""

from ltrnb.explainers.explanation import Attributions, Explanation, Method
from ltrnb.explainers.losses import ridge, squared_epsilon, squared_hinge
from ltrnb.explainers.methods import METHODS, explain, methods_for, prepare
from ltrnb.explainers.sampling import gaussian, quartiles
from ltrnb.explainers.surrogate import (
    Surrogate,
    binary_label,
    exponential,
    rank_label,
    raw_score,
    score_label,
)
from ltrnb.rankers.context import Background

__all__ = [
    *("METHODS", "Attributions", "Background", "Explanation", "Method", "explain", "methods_for", "prepare"),
    *("Surrogate", "gaussian", "quartiles", "exponential", "ridge", "squared_epsilon", "squared_hinge"),
    *("raw_score", "score_label", "rank_label", "binary_label"),
]
