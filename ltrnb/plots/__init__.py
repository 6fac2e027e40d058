"""Figures of explanations, measures and structural equation models."""

from ltrnb.plots.style import use_style

__all__ = ["use_style"]
