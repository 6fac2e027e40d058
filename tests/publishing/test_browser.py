"""Read the book in headless Chromium with the network closed. LTRNB_BOOK names another book to read."""

import functools
import os
import re
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="the browser test needs chromium on the PATH")
WIDTHS = {"desktop": 1280, "phone": 360}

INSPECT = r"""async () => {
  document.querySelectorAll("details").forEach(details => details.open = true);
  document.body.offsetWidth;
  await document.fonts.ready;
  const all = selector => [...document.querySelectorAll(selector)], faults = [];
  const root = document.documentElement;
  if (root.scrollWidth > root.clientWidth) faults.push(`sideways scrolling: ${root.scrollWidth}px`);
  for (const image of all("article img")) {
    if (!image.alt.trim()) faults.push("figure without alt text");
    if (!image.naturalWidth) faults.push("missing resource: an image did not decode");
  }
  for (const formula of all("article .math, article .ltrnb-formula"))
    if (!formula.querySelector("math")?.getBoundingClientRect().height || formula.querySelector("merror"))
      faults.push(`unrendered formula: ${formula.textContent}`);
  const prose = document.querySelector("article")?.cloneNode(true) ?? document.createElement("p");
  prose.querySelectorAll("pre, code, math, script, summary, .cell_output").forEach(node => node.remove());
  const latex = prose.textContent.match(/\$\$|\$\S[^$\n]*\$|\\[a-zA-Z]{2,}/);
  if (latex) faults.push(`unrendered formula: ${latex[0]}`);
  return {
    faults,
    links: all("a[href]").map(link => link.href),
    ids: all("[id]").map(node => node.id),
    outputs: all(".cell_output").map(node => node.textContent).join("\n"),
  };
}"""
CLUTTER = re.compile(
    r" at 0x[0-9a-f]+|\d+%\|.*\||\w+Warning:|(?<![\w.:/])/(home|Users|root|tmp)/\S+|site-packages"
)


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        closed = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[closed, "--no-proxy-server"])


@pytest.fixture
def visit(browser):
    """``visit(folder, width)`` gives a tab, the address of the folder, and a list that collects faults."""
    servers, contexts = [], []

    def start(folder, width):
        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=folder)))
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        contexts.append(browser.new_context(viewport={"width": width, "height": 800}))
        tab, faults = contexts[-1].new_page(), []
        tab.on("console", lambda note: note.type == "error" and faults.append(f"console error: {note.text}"))
        tab.on("pageerror", lambda error: faults.append(f"console error: {error}"))
        tab.on("dialog", lambda dialog: (faults.append("a script opened a dialog"), dialog.dismiss()))
        tab.on(
            "requestfailed",
            lambda lost: "ABORTED" in lost.failure or faults.append(f"missing resource: {lost.url}"),
        )
        tab.on(
            "response", lambda reply: reply.status >= 400 and faults.append(f"missing resource: {reply.url}")
        )
        return tab, f"http://127.0.0.1:{servers[-1].server_port}/", faults

    yield start
    for context, server in zip(contexts, servers):
        context.close()
        server.shutdown()
        server.server_close()


@pytest.fixture
def html(request):
    if given := os.environ.get("LTRNB_BOOK"):
        return Path(given, "html").resolve() if Path(given, "html").is_dir() else Path(given).resolve()
    return request.getfixturevalue("small_book").html


def read(visit, folder, width):
    """Every fault of every page. The top index.html only forwards to the front page."""
    tab, base, faults = visit(folder, width)
    names = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.html"))
    found, seen = [], {}
    for name in (name for name in names if name != "index.html" and not name.startswith("_")):
        tab.goto(base + quote(name))
        seen[name] = tab.evaluate(INSPECT)
        faults += seen[name]["faults"] + [
            f"clutter: {hit[0]}" for hit in CLUTTER.finditer(seen[name]["outputs"])
        ]
        found += [f"{name}: {fault}" for fault in faults]
        faults.clear()
    assert seen, f"no pages in {folder}"
    for name, page in seen.items():
        for link in {link for link in page["links"] if link.startswith(base)}:
            target, anchor = unquote(urlsplit(link).path[1:]), unquote(urlsplit(link).fragment)
            if not (folder / target).is_file() or (
                anchor and anchor not in seen.get(target, {}).get("ids", ())
            ):
                found.append(f"{name}: broken link: {link}")
    return found


@pytest.mark.parametrize("width", WIDTHS.values(), ids=WIDTHS)
def test_every_page_is_sound(visit, html, width):
    assert read(visit, html, width) == []


def test_a_reader_can_enter_turn_pages_download_and_search(visit, html):
    tab, base, faults = visit(html, WIDTHS["desktop"])
    assert 'rel="icon"' in tab.request.get(base).text()  # or browsers sometimes ask for /favicon.ico
    tab.goto(base)
    tab.wait_for_url("**/book/index.html")
    assert tab.locator("article figure.ltrnb-figure img").is_visible()
    tab.click("a.right-next")
    tab.wait_for_url("**/notebooks/*.html")
    chapter, title = tab.url, tab.locator("article h1").inner_text()
    for label, has_solutions in [("source-button", True), ("student", False)]:
        link = tab.locator(f"a.btn-download-{label}").evaluate("link => link.href")
        cells = tab.request.get(link).json()["cells"]
        assert any("solution" in cell["metadata"].get("tags", ()) for cell in cells) == has_solutions
    solution = tab.locator(".tag_solution .cell_input").first
    assert not solution.is_visible()
    tab.get_by_text("Show the solution").first.click()
    assert solution.is_visible()
    tab.click("a.left-prev")
    tab.wait_for_url("**/book/index.html")
    tab.goto(base + "search.html?q=" + quote(max(re.findall(r"\w+", title), key=len)))
    tab.wait_for_selector(f"ul.search a[href*='{chapter.removeprefix(base)}']")
    assert [fault for fault in faults if "console" in fault or "dialog" in fault] == []


def test_the_menu_opens_on_a_phone(visit, html):
    tab, base, _ = visit(html, WIDTHS["phone"])
    tab.goto(base + "book/index.html")
    tab.locator(".primary-toggle:visible").click()
    tab.locator("nav.bd-links a[href*='notebooks/']:visible").first.click(timeout=10_000)
    tab.wait_for_url("**/notebooks/*.html")


PLANTED = {
    "console error: planted": "<script>console.error('planted')</script>",
    "console error: nothing is not defined": "<script>nothing()</script>",
    "missing resource: .*absent.css": '<link rel="stylesheet" href="absent.css">',
    "broken link: .*absent.html": '<a href="absent.html">link</a>',
    "broken link: .*#absent": '<a href="#absent">link</a>',
    r"unrendered formula: \\\(a": r'<span class="math">\(a\)</span>',
    r"unrendered formula: \$b\$": "<p>$b$</p>",
    "figure without alt text": '<img src="../_static/file.png">',
    "sideways scrolling": '<div style="width: 3000px">wide</div>',
    "clutter:  at 0x": '<div class="cell_output">Figure at 0x7f00</div>',
}


@pytest.mark.parametrize("width", WIDTHS.values(), ids=WIDTHS)
def test_planted_faults_are_found(visit, small_book, tmp_path, width):
    shutil.copytree(small_book.html / "_static", tmp_path / "_static")
    (tmp_path / "notebooks").mkdir()
    page = (small_book.html / "notebooks" / "01_rows.html").read_text()
    (tmp_path / "notebooks" / "page.html").write_text(
        page.replace("</h1>", "</h1>" + "".join(PLANTED.values()))
    )
    found = "\n".join(read(visit, tmp_path, width))
    assert [fault for fault in PLANTED if not re.search(fault, found)] == []
