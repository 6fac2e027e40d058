"""The book's Sphinx extension: formulas as MathML, a student notebook's link, and the entry page."""

from pathlib import Path
from typing import Any

from docutils import nodes
from math_core import LatexError, LatexToMathML
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.math import get_node_equation_number
from sphinx.writers.html5 import HTML5Translator

_CONVERTER = LatexToMathML(fancy_error=False, allow_unreliable_rendering=True)


def _formula(writer: HTML5Translator, node: Any) -> None:
    block = isinstance(node, nodes.math_block)
    try:
        mathml = _CONVERTER.convert_with_local_state(node.astext(), displaystyle=block)
    except LatexError as error:
        logging.getLogger(__name__).warning("formula %s: %s", node.astext(), error, location=node)
        raise nodes.SkipNode from None
    if node.get("number"):
        mathml += f'<span class="ltrnb-number">({get_node_equation_number(writer, node)})</span>'
    tag = "div" if block else "span"
    writer.body.append(writer.starttag(node, tag, "", CLASS="ltrnb-formula") + f"{mathml}</{tag}>")
    raise nodes.SkipNode


def _student_link(app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    groups = (group for group in context["header_buttons"] if group["label"] == "download-buttons")
    if app.env.metadata.get(page, {}).get("student_notebook"):
        link = {"type": "link", "url": context["pathto"](f"student/{page}.ipynb", 1), "icon": "fas fa-pen"}
        words = {"text": "Student copy", "tooltip": "Download without solutions", "label": "download-student"}
        next(groups)["buttons"].insert(1, link | words)


def _entry_page(app: Sphinx, exception: Exception | None) -> None:
    """Forward to the front page. Without an icon named here, browsers ask the server for one that is not there."""
    if exception is None:
        front = f"{app.config.root_doc}.html"
        Path(app.outdir, "index.html").write_text(
            f'<!DOCTYPE html>\n<title>Open the book</title>\n<link rel="icon" href="data:,">\n'
            f'<meta http-equiv="refresh" content="0; url={front}">\n<a href="{front}">Open the book</a>\n'
        )


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_html_math_renderer("mathml", (_formula, None), (_formula, None))
    app.connect("html-page-context", _student_link, priority=600)  # after the theme has made its buttons
    app.connect("build-finished", _entry_page)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
