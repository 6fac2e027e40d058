"""From lavaan syntax to the full list of a model's parameters, with the defaults of lavaan's ``sem()``."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement
from typing import NamedTuple

from semopy.parser import parse_desc

# semopy's parser reads "x1-x2" as "x1" and can hang on prose, so it gets only lines of this shape.
NAME = r"[^\W\d][\w.]*"
_TERM = rf"(?:(?:{NAME}|-?\d+(?:\.\d*)?(?:[eE]-?\d+)?)\s*\*\s*)?{NAME}"
_LINE = re.compile(rf"({NAME}(?:\s*\+\s*{NAME})*)\s*(=~|~~|~)\s*({_TERM}(?:\s*\+\s*{_TERM})*)")


class Parameter(NamedTuple):
    """One arrow. It is free unless it has a ``value``; those that share a ``label`` are equal."""

    lhs: str
    op: str
    rhs: str
    value: float | None = None
    label: str = ""

    @property
    def link(self) -> "Parameter":
        """The bare arrow, spelt one way: ``effect ~ cause``, or ``a ~~ b`` in alphabetical order."""
        if self.op == "=~" or (self.op == "~~" and self.lhs > self.rhs):
            return Parameter(self.rhs, self.op.lstrip("="), self.lhs)
        return Parameter(self.lhs, self.op, self.rhs)


@dataclass(frozen=True)
class Model:
    """Every parameter and variable of a model. ``given`` are the observed predictors, taken as they are."""

    parameters: list[Parameter]
    observed: list[str]
    latent: list[str]
    given: list[str]

    @property
    def names(self) -> list[str]:
        return self.observed + self.latent


def parse(text: str) -> list[Parameter]:
    """The parameters that a text spells out. ``NA*`` stays a label."""
    text = re.sub(r"[#!].*", "", text)
    text = re.sub(r"\s*([+*]|=~|~~?)\s*", r"\1", text)  # a formula may run over several lines
    text = re.sub(r"(?<![\w.])\.(?=\d)", "0.", text)
    written: dict[Parameter, Parameter] = {}
    for line in filter(None, map(str.strip, re.split(r"[;\r\n]", text))):
        if not (match := _LINE.fullmatch(line)):
            raise ValueError(
                f"Cannot read {line!r}. A line is 'y ~ x1 + x2', 'factor =~ x1 + x2' or 'x1 ~~ x2', and a "
                "term may begin with 'number*', 'label*' or 'NA*'. Names hold letters, digits, _ and . only. "
                "Intercepts, groups, ':=' and '==' are not supported."
            )
        lefts, op, rights = match.groups()
        for term in rights.split("+"):  # one at a time, because semopy keeps only the last of two mentions
            for lhs, terms in parse_desc(f"{lefts.replace('+', ',')} {op} {term}")[0][op].items():
                ((rhs, modifier),) = terms.items()
                is_label = not modifier or re.fullmatch(NAME, modifier)
                new = Parameter(lhs, op, rhs, *((None, modifier or "") if is_label else (float(modifier),)))
                if lhs == rhs and op != "~~":
                    raise ValueError(f"In {line!r}, {lhs} causes itself.")
                if written.setdefault(new.link, new) != new:
                    raise ValueError(f"The model gives '{lhs} {op} {rhs}' twice, in different ways.")
    return list(written.values())


def write(parameters: Iterable[Parameter]) -> str:
    """lavaan syntax for some unlabelled parameters."""
    lines: dict[str, list[str]] = {}
    for p in parameters:
        lines.setdefault(f"{p.lhs} {p.op} ", []).append(p.rhs if p.value is None else f"{p.value:g}*{p.rhs}")
    return "\n".join(left + " + ".join(terms) for left, terms in lines.items())


def complete(written: list[Parameter]) -> Model:
    """Add what lavaan adds: a unit for each factor, variances, and the customary covariances."""
    if not written:
        raise ValueError("The model is empty.")
    loadings = [p for p in written if p.op == "=~"]
    latent = list(dict.fromkeys(p.lhs for p in loadings))
    observed = [v for v in dict.fromkeys(v for p in written for v in (p.lhs, p.rhs)) if v not in latent]
    indicators = [p.rhs for p in loadings]
    effects = {p.link.lhs for p in written if p.op != "~~"}
    predictors = {p.rhs for p in written if p.op == "~"}
    covarying = {v for p in written if p.op == "~~" for v in (p.lhs, p.rhs)}
    given = [v for v in observed if v not in effects | covarying]
    outcomes = [v for v in latent + observed if v in effects - predictors and v not in indicators]

    by_factor = [[p for p in loadings if p.lhs == factor] for factor in latent]
    markers = [first for first, *_ in by_factor if first.value is None and first.label != "NA"]
    units = {p.label for p in markers} - {""}
    parameters = [
        p._replace(value=1.0)
        if p in markers or p.label in units
        else p._replace(label="")
        if p.label == "NA"
        else p
        for p in written
    ]
    sole = {first.rhs for first, *rest in by_factor if not rest and indicators.count(first.rhs) == 1}
    added = [Parameter(v, "~~", v, 0.0 if v in sole else None) for v in observed if v not in given]
    pairs = [
        *zip(latent, latent),
        *combinations([v for v in latent if v not in effects], 2),
        *combinations(outcomes, 2),
        *combinations_with_replacement(given, 2),
    ]
    added += [Parameter(a, "~~", b) for a, b in pairs]
    links = {p.link for p in written}
    return Model(parameters + [p for p in added if p.link not in links], observed, latent, given)
