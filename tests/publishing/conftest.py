"""A book of three tiny chapters, with the real configuration, front page and styles."""

import shutil
from types import SimpleNamespace

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from ltrnb.publishing import build
from ltrnb.publishing.source import ORIGINAL

AWKWARD = "<img src=x onerror=alert(1)> $x$ {{ y }} *é*"


def code(source, *tags):
    return new_code_cell(source, metadata={"tags": list(tags)})


def prose(source):
    return new_markdown_cell(source, metadata={"tags": ["lesson"]})


def write_chapter(source, name, cells, **place):
    (source / "notebooks").mkdir(parents=True, exist_ok=True)
    nbformat.write(
        new_notebook(cells=cells, metadata={"ltrnb": place}), source / "notebooks" / f"{name}.ipynb"
    )


def write_source(source):
    shutil.copytree(ORIGINAL / "book" / "_static", source / "book" / "_static")
    for name in (
        "_config.yml",
        "book/index.md",
        "book/bibliography.md",
        "book/references.bib",
        "book/building.md",
    ):
        shutil.copy(ORIGINAL / name, source / name)
    return source


def write_data(path, rows):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"{i % 2} qid:{i % 3} 1:{i}\n" for i in range(rows)))
    return path


ROWS = [
    prose(
        "# Counting rows\n\nA zebra reads {cite:p}`holm1979` and [the next chapter](02_alone.ipynb), where "
        "$\\phi_j^2 \\ge 0$.\n\n"
        "$$\n\\phi_j = \\sum_{S \\subseteq F \\setminus \\{j\\}} \\frac{|S|!\\,(M - |S| - 1)!}{M!} "
        "\\left( v(S \\cup \\{j\\}) - v(S) \\right) + \\operatorname{mean}_z \\hat{f}(z)\n$$ (eq-wide)\n\n"
        "See {eq}`eq-wide`."
    ),
    code('dataset = "apidocs"  # a name or a path\nseed = 0', "parameters"),
    code(
        "import io, sys, warnings\nfrom pathlib import Path\nimport pandas as pd\nfrom PIL import Image\n"
        "from ltrnb.page import record, say, show, table",
        "setup",
    ),
    prose("## Theory\n\n```python\n# not a heading\n```"),
    code("say('Only the ' + 'lesson says this.')", "lesson"),
    prose("## Results\n\n### The count"),
    code(
        "rows = len(Path(dataset).read_text().splitlines())\n"
        "warnings.warn('Mind the ' + 'gap')\n"
        "say(f'{dataset} has {rows} rows at seed {seed}.')\n"
        f"table(pd.DataFrame({{f'column number {{i}}': [rows, i] for i in range(12)}}), {AWKWARD!r})\n"
        "record('size', pd.DataFrame({'rows': [rows]}))"
    ),
    code(
        "png = io.BytesIO()\nImage.new('RGB', (900, rows), 'teal').save(png, 'png')\n"
        "show(png.getvalue(), f'A bar of height {rows}.', alt='A teal bar')",
        "cover",
    ),
    prose("## Exercises\n\n**Exercise 1.** Double it."),
    code("say(f'Twice that is {2 * rows}.')", "solution", "lesson"),
]
ALONE = [
    prose("# Alone\n\nThis book leaves out [a chapter of the real one](03_lpi.ipynb)."),
    code('dataset = "planted"', "parameters"),
    code("print('Always', dataset)"),
    code("import ipywidgets\nipywidgets.IntSlider()", "widget"),
]
COMPARED = [
    prose("# Compared"),
    code('results = ""', "parameters"),
    code("import json\nfor row in json.load(open(results))['size']:\n    print(row['dataset'], row['rows'])"),
]


@pytest.fixture(scope="session")
def tools():
    return SimpleNamespace(
        code=code, prose=prose, chapter=write_chapter, source=write_source, data=write_data, awkward=AWKWARD
    )


@pytest.fixture(scope="session")
def small_book(tmp_path_factory):
    """Built once, on two datasets, into a folder that already held a file. Tests must not change it."""
    root = tmp_path_factory.mktemp("private")
    source = write_source(root / "source")
    write_chapter(source, "01_rows", ROWS, part="Basics")
    write_chapter(source, "02_alone", ALONE, part="Basics", once=True)
    write_chapter(source, "03_compared", COMPARED, part="Across datasets")
    datasets = [write_data(root / "first.txt", 60), write_data(root / f"{AWKWARD}.txt", 90)]
    options = {"source": source, "datasets": datasets, "seed": 7}
    (root / "out" / "html").mkdir(parents=True)
    (root / "out" / "html" / "CNAME").write_text("mine")
    build(out=root / "out", **options)
    return SimpleNamespace(root=root, out=root / "out", html=root / "out" / "html", options=options)
