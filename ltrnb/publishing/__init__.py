"""Run the chapters through papermill and publish them with Jupyter Book."""

from ltrnb.publishing.book import build
from ltrnb.publishing.grid import sweep
from ltrnb.publishing.source import copy

__all__ = ["build", "copy", "sweep"]
