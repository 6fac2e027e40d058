"""The book's own source keeps its conventions, and the manual's examples run."""

import re

import pytest

from ltrnb.explainers import METHODS
from ltrnb.measures import MEASURES
from ltrnb.publishing.source import ORIGINAL, read_chapters, read_source, tagged

FILES = read_source()


@pytest.mark.parametrize("chapter", read_chapters(FILES), ids=lambda chapter: chapter.name)
def test_a_chapter_has_the_shape_of_a_lesson(chapter):
    cells = chapter.notebook.cells
    prose = [cell for cell in cells if cell.cell_type == "markdown"]
    assert b'"output_type"' not in FILES[f"notebooks/{chapter.name}.ipynb"]
    assert "**You will learn**" in cells[0].source and "**You need**" in cells[0].source
    assert any("## Takeaways" in cell.source for cell in prose)
    assert sum(tagged(cell, "parameters") for cell in cells) == 1
    assert all(tagged(cell, "lesson") for cell in cells if cell in prose or tagged(cell, "solution"))
    answers = [cells[i + 1] for i, cell in enumerate(cells) if re.search(r"\*\*Exercise \d", cell.source)]
    assert len(answers) >= 2 and all(tagged(cell, "solution") for cell in answers)
    assert chapter.kind != "dataset" or "model" in chapter.defaults


def run_examples(page):
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", (ORIGINAL / page).read_text(), re.S)), names)
    return names


def test_the_manuals_explainer_and_measure_reach_the_leaderboard(monkeypatch, capsys):
    monkeypatch.setitem(METHODS, "occlusion", None)  # so that the page's entries are removed again
    monkeypatch.setitem(MEASURES, "top_effect", MEASURES["validity"])
    assert "occlusion" in run_examples("book/extending.md")["board"].wide().index
    assert re.search(r"top_effect\s+method\s+lpi .*\s+random", capsys.readouterr().out)


def test_the_readmes_example_runs(capsys):
    run_examples("README.md")
    assert re.search(r"lpi .*\s+lime .*\s+random", capsys.readouterr().out)
