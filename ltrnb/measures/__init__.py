"""Measures of explanations."""

from ltrnb.measures.comparison import Leaderboard, compare, leaderboard
from ltrnb.measures.evaluation import curves, evaluate
from ltrnb.measures.faithfulness import MEASURES, Measure
from ltrnb.measures.stability import agreement, consistency

__all__ = [
    "MEASURES",
    "Leaderboard",
    "Measure",
    "agreement",
    "compare",
    "consistency",
    "curves",
    "evaluate",
    "leaderboard",
]
