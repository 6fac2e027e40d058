"""The ``ltrnb`` command. A subcommand passes its options to one function, imported only when it is used."""

import argparse
import pkgutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path


def _at_least(lowest: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if int(text) < lowest:
            raise argparse.ArgumentTypeError(f"must be at least {lowest}")
        return int(text)

    return integer


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="ltrnb", description="An executable book on explaining rankers.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    count, natural = _at_least(1), _at_least(0)

    def command(name: str, function: str, done: str, text: str) -> Callable[..., object]:
        """An option that is not given is not passed on, so each default is written once, in the function."""
        sub = commands.add_parser(name, help=text, description=text, argument_default=argparse.SUPPRESS)
        sub.set_defaults(function=function, done=done)
        return sub.add_argument

    build = command("build", "ltrnb.publishing:build", "Open {}", "run the chapters and publish the book")
    for kind in ("dataset", "collection"):
        text = f"a {kind} to run the chapters on; repeat for more (default: apidocs)"
        build(f"--{kind}", dest=f"{kind}s", action="append", metavar="NAME_OR_PATH", help=text)
    build("--model", metavar="FILE", help="explain this ranker instead of training LambdaMART")
    build("--run", metavar="FILE", help="take result lists from this TREC run instead of BM25")
    build("--out", type=Path, metavar="DIR", help="the book goes to DIR/html (default: _build)")
    build("--n-queries", type=count, metavar="N", help="queries that a chapter studies (default: 30)")

    copy = command("copy", "ltrnb.publishing:copy", "Copied to {}", "copy the book's source out for editing")
    copy("folder", type=Path, metavar="DIR", help="where to put it; no file is overwritten")

    sweep = command("sweep", "ltrnb.publishing:sweep", "Wrote {}", "run chapters over a grid of parameters")
    sweep("file", type=Path, metavar="PARAMETERS_FILE", help="YAML: chapters, and each parameter's values")

    explain = command("explain", "ltrnb.batch:explain_file", "", "explain a ranker's score for each document")
    explain("model", metavar="MODEL", help="a LightGBM or XGBoost model file")
    explain("data", metavar="DATA", help="a ranking file")
    explain("--method", dest="methods", action="append", metavar="M", help="repeat for more (default: lpi)")
    explain("--background", metavar="FILE", help="reference documents (default: a seeded sample of DATA)")
    explain("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    explain("--first-id", type=int, choices=(0, 1), help="the id of the first feature in an SVMlight file")
    explain("--n-features", type=count, metavar="M", help="the number of features in an SVMlight file")

    for add in (sweep, explain):
        add("--out", type=Path, required=True, metavar="FILE", help="the table to write, .parquet or .csv")
    for add in (build, explain):
        add("--n-samples", type=count, metavar="N", help="samples for each explanation (default: 3000)")
        add("--seed", type=natural, metavar="N", help="the seed of everything random (default: 0)")
    for add in (build, sweep):
        add("--source", type=Path, metavar="DIR", help="use the notebooks in a folder made by 'ltrnb copy'")
        add("--jobs", type=count, metavar="N", help="chapters at once (default: one a core, at most 4)")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    options = vars(_parser().parse_args(arguments))
    function, done = options.pop("function"), options.pop("done")
    if "data" in options:
        options.setdefault("methods", ["lpi"])
    try:
        result = pkgutil.resolve_name(function)(**options)
    except (ValueError, OSError) as error:
        print(*getattr(error, "__notes__", ()), f"ltrnb: {error}", sep="\n", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("ltrnb: interrupted; the same command carries on from here", file=sys.stderr)
        return 130
    print(done.format(result) or f"Wrote {options['out']}")
    return 0
