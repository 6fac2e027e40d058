"""The book's source: ``notebooks/``, ``book/`` and ``_config.yml``, in a checkout, a wheel or a copy."""

import ast
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

_IN_WHEEL = Path(__file__).parent / "_source"
ORIGINAL = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[2]


def read_source(folder: Path | str | None = None) -> dict[str, bytes]:
    """The files of the book by relative path, without hidden ones such as Jupyter's checkpoints."""
    root = Path(folder or ORIGINAL)
    if not (root / "_config.yml").is_file() or not any(root.glob("notebooks/*.ipynb")):
        raise ValueError(f"{root} must hold _config.yml and notebooks/; 'ltrnb copy' makes such a folder")
    paths = [root / "_config.yml", *root.glob("notebooks/**/*"), *root.glob("book/**/*")]
    names = sorted(path.relative_to(root).as_posix() for path in paths if path.is_file())
    return {name: (root / name).read_bytes() for name in names if "/." not in name}


def write_files(files: dict[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def copy(folder: Path | str) -> Path:
    """Copy the notebooks, pages and configuration into ``folder``, leaving any file that is already there."""
    folder = Path(folder)
    write_files({name: data for name, data in read_source().items() if not (folder / name).exists()}, folder)
    return folder


def tagged(cell: NotebookNode, *tags: str) -> bool:
    return any(tag in cell.metadata.get("tags", ()) for tag in tags)


def assignments(cell: NotebookNode) -> dict[str, ast.expr]:
    """The right-hand side of each ``name = value`` in a cell tagged ``parameters``."""
    return {
        ast.unparse(line.targets[0] if isinstance(line, ast.Assign) else line.target): line.value
        for line in (ast.parse(cell.source).body if tagged(cell, "parameters") else ())
        if isinstance(line, ast.Assign | ast.AnnAssign) and line.value
    }


@dataclass(frozen=True)
class Chapter:
    """A notebook without outputs, and the default value of each of its parameters."""

    name: str
    notebook: NotebookNode
    defaults: dict[str, Any]
    part: str = "More chapters"
    once: bool = False

    @property
    def kind(self) -> str | None:
        """What a build runs it for: each "dataset", each "collection", the gathered "results", or None."""
        kinds = ("results",) if self.once else ("results", "dataset", "collection")
        return next((kind for kind in kinds if kind in self.defaults), None)


def _chapter(path: Path, content: bytes) -> Chapter:
    try:
        saved = nbformat.reads(content.decode(), 4)
        defaults = {k: ast.literal_eval(v) for cell in saved.cells for k, v in assignments(cell).items()}
    except (ValueError, SyntaxError, nbformat.ValidationError) as error:
        raise ValueError(f"{path} must be a notebook whose parameters are plain values: {error}") from None
    cells = [cell for cell in saved.cells if not tagged(cell, "injected-parameters")]
    for number, cell in enumerate(cells, 1):
        cell.update(id=f"cell-{number}", metadata={"tags": cell.metadata.get("tags", [])})
        if cell.cell_type == "code":
            cell.update(outputs=[], execution_count=None)
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    metadata = {"kernelspec": kernel, "language_info": {"name": "python", "pygments_lexer": "ipython3"}}
    notebook = nbformat.v4.new_notebook(cells=cells, metadata=metadata)
    place = {key: value for key, value in saved.metadata.get("ltrnb", {}).items() if key in ("part", "once")}
    return Chapter(path.stem, notebook, defaults, **place)


def read_chapters(files: dict[str, bytes]) -> list[Chapter]:
    """The chapters in reading order, which is the order of their names."""
    paths = (Path(name) for name in files if name.endswith(".ipynb"))
    return [_chapter(path, files[path.as_posix()]) for path in paths if path.parent.name == "notebooks"]
