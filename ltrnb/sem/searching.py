"""Automatic specification: search for the model that best trades misfit against degrees of freedom."""

import heapq
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, permutations, product
from typing import Any

import numpy as np
import pandas as pd

from ltrnb.sem.estimation import Solution
from ltrnb.sem.fitting import Fit, correlations, fit, moments
from ltrnb.sem.starts import best_paths, factor_loadings, inseparable_pairs, likely_causes
from ltrnb.sem.syntax import NAME, Model, Parameter, complete, parse, write

MAX_VARIABLES = 20
NEAR = 2.0  # a difference in the criterion that is customarily too small to mention
PATIENCE = 4  # fits in a row that bring no gain, before a start is given up

Links = frozenset[Parameter]
Arrows = str | Sequence[str]


@dataclass(frozen=True, repr=False, eq=False)
class Search:
    """The result of `search`.

    Attributes
    ----------
    best : the identified, admissible fit with df >= 1 and the lowest criterion found, or None
        A model is passed over if another is more than 2 ahead once both are let off their ``idle_cost``.
    rivals : such fits within 2 of its criterion, best first; of those that fit identically, only one
    steps : every model estimated, in order
        ``start``, ``move``, ``parent`` (the row moved from, -1 at a start), ``chisq``, ``df``, ``criterion``,
        ``idle_cost`` (the part of it that pays for needless covariances of exogenous columns), ``admissible``,
        ``model``, and ``chosen``, which marks the way to ``best``.
    """

    best: Fit | None
    rivals: list[Fit]
    steps: pd.DataFrame

    def __repr__(self) -> str:
        found = self.best or "no identified, admissible model with df >= 1"
        return f"Search({len(self.steps)} models tried: {found})"


class _Space:
    """The models that the rules allow. A model is a set of links; what is always free is left unsaid."""

    def __init__(self, sample: pd.DataFrame, n: int, required: Arrows, forbidden: Arrows) -> None:
        self.sample, self.n, self.names = sample, n, list(sample.columns)
        self.strength = np.abs(correlations(sample.to_numpy()))
        self.outcomes = {"rank", "qrel"} & {*self.names}
        musts, bans = (parse(a if isinstance(a, str) else "\n".join(a)) for a in (required, forbidden))
        self.factors = [f for f in ("xi1", "xi2", "xi3") if f not in self.names]
        known = {*self.names, *self.factors, *(p.lhs for p in musts if p.op == "=~")}
        for p in musts + bans:
            if unknown := {p.lhs, p.rhs} - known:
                raise ValueError(f"Unknown variable {min(unknown)}: the search has {', '.join(self.names)}.")
            if p.value is not None or p.label or p.lhs == p.rhs:
                raise ValueError(f"'{' '.join(p[:3])}': only plain arrows can be required or forbidden.")
        backwards = {Parameter(v, "~", cause) for v in known for cause in self.outcomes}
        self.forbidden = {p.link for p in bans} | backwards - {Parameter("qrel", "~", "rank")}
        self.required = frozenset(p.link for p in musts)
        if clash := self.required & self.forbidden:
            why = (
                "rank and qrel never cause a document's features" if clash & backwards else "it is forbidden"
            )
            raise ValueError(f"'{write(sorted(clash))}' cannot be required: {why}.")
        if not self.acyclic(self.required):
            raise ValueError(
                "The required paths form a loop, and the search builds only models without loops."
            )

    @staticmethod
    def acyclic(links: Links) -> bool:
        order: TopologicalSorter = TopologicalSorter()
        for p in links:
            order.add(p.lhs, *[p.rhs] * (p.op == "~"))
        try:
            order.prepare()
        except CycleError:
            return False
        return True

    def syntax(self, links: Links) -> str | None:
        """The model in full, or None if it breaks a rule."""
        latent = sorted({v for p in links for v in (p.lhs, p.rhs)} - {*self.names})
        effects = {p.lhs for p in links if p.op == "~"}
        written = []
        for factor in latent:
            rows = [i for i, v in enumerate(self.names) if Parameter(v, "~", factor) in links]
            if len(rows) < 2 - any(p.rhs == factor for p in self.required):
                return None
            unit = rows[
                self.strength[rows][:, rows].sum(axis=0).round(9).argmax()
            ]  # the most central indicator
            written += [Parameter(factor, "=~", self.names[i]) for i in sorted(rows, key=lambda i: i != unit)]
        for group in (self.names, latent):
            exogenous = [v for v in group if v not in effects | self.outcomes]
            links |= {Parameter(a, "~~", b).link for a, b in combinations(exogenous, 2)} - self.forbidden
        written += sorted(links - {p.link for p in written}, key=lambda p: (p.op, p.lhs != "rank", p))
        covarying = {v for p in links if p.op == "~~" for v in (p.lhs, p.rhs)}
        written += [Parameter(v, "~~", v) for v in self.names if v not in effects | covarying]
        customary = [p for p in complete(written).parameters[len(written) :] if p.lhs != p.rhs]
        return write(written + [p._replace(value=0.0) for p in customary]) if self.acyclic(links) else None

    def idle_cost(self, model: Model) -> float:
        """What the criterion charges a model for covariances of exogenous columns that it has no need of."""
        caused = {p.link.lhs for p in model.parameters if p.op != "~~"}
        at = {v: i for i, v in enumerate(self.names) if v not in caused}
        pairs = [p for p in model.parameters if p.value is None and len({p.lhs, p.rhs} & {*at}) == 2]
        r, price = correlations(self.sample.to_numpy()), np.log(self.n)
        a, b = np.array([(at[p.lhs], at[p.rhs]) for p in pairs], int).reshape(-1, 2).T
        idle = self.n * r[a, b] ** 2 < price
        a, b = a[idle], b[idle]
        spread = (
            r[a][:, a] * r[b][:, b] + r[a][:, b] * r[b][:, a]
        )  # of their estimates, for a joint Wald test
        return max(len(a) * price - self.n * r[a, b] @ np.linalg.solve(spread, r[a, b]), 0.0)

    def starts(self) -> Iterator[tuple[str, set[Parameter]]]:
        rules: dict[str, Any] = {"required": self.required, "forbidden": self.forbidden}
        paths, *sparser = (
            best_paths(self.sample, self.n, times * np.log(self.n), outcomes=self.outcomes, **rules)
            for times in (1, 2, 4)  # the best of all may have no degrees of freedom
        )
        yield "path model", paths
        yield from (("sparser path model", links) for links in sparser)
        yield (
            "unrelated causes",
            best_paths(self.sample, self.n, np.log(self.n), outcomes=self.outcomes, covary=False, **rules),
        )
        yield "correlated errors", inseparable_pairs(self.sample, self.n, self.outcomes)
        if self.required:
            yield "required arrows", set()
        yield "regression", {Parameter(y, "~", x) for y in self.outcomes for x in self.names if x != y}
        for count in range(1, min(len(self.factors), len(self.names) // 2) + 1):
            sizes = np.abs(factor_loadings(self.sample.to_numpy(), count, iterations=15))
            links = {Parameter(v, "~", self.factors[i]) for v, i in zip(self.names, sizes.argmax(axis=1))}
            yield "one factor" if count == 1 else f"{count} factors", links
            if count == 2 and "rank" in self.names:
                # Of the variables that go with rank, one that is unrelated to the other factor may be a cause.
                own = (group := sizes.argmax(axis=1)) == group[self.names.index("rank")]
                effect = self.factors[group[own][0]]
                cause = self.names[np.where(own, self.strength[:, ~own].sum(axis=1), np.inf).argmin()]
                causes = {Parameter(effect, "~", v) for v in {cause, *self.factors[:2]} - {effect}}
                yield "factor caused by a factor", {p for p in links if p.lhs != cause} | causes
        terms = {v for v in self.names if re.fullmatch(r"x\d+", v)}
        for factor, causes in product(self.factors[:1], [terms, *likely_causes(self.sample, self.n)]):
            ends = [(factor, v) if v in causes - self.outcomes else (v, factor) for v in self.names]
            yield "factor with causes", {Parameter(effect, "~", cause) for effect, cause in ends}

    def moves(self, links: Links, solution: Solution) -> Iterator[tuple[float, str, Links]]:
        """Neighbours of a model, each with the change in the criterion that is expected of it."""
        parameters, price = solution.model.parameters, np.log(self.n)
        joined = {frozenset((p.lhs, p.rhs)) for p in parameters if p.value != 0}
        pairs = [pair for pair in permutations(solution.model.names, 2) if frozenset(pair) not in joined]
        absent = sorted({Parameter(a, op, b).link for a, b in pairs for op in ("~", "~~")} - self.forbidden)
        caused = {p.lhs for p in links if p.op == "~"}
        # A covariance between a cause and an error would absorb the very effect that wants explaining.
        absent = [p for p in absent if p.op == "~" or (p.lhs in caused) == (p.rhs in caused)]
        indicators = {
            p.rhs for p in parameters if p.op == "=~"
        } - self.outcomes  # these measure, and cause nothing
        absent = [p for p in absent if p.op == "~~" or p.rhs not in indicators]
        for link, index in zip(absent, solution.modification(absent)[0]):
            if index > price - NEAR:
                yield price - index + 1e-3 * (link.op == "~~"), f"add {write([link])}", links | {link}
        variances = ((solution.free @ solution.axes) ** 2).sum(axis=1) * 2 / self.n
        for p, value, variance in zip(parameters, solution.values, variances):
            if p.link in links - self.required and variance:
                yield value**2 / variance - price, f"drop {write([p.link])}", links - {p.link}


def _explore(space: _Space) -> pd.DataFrame:
    """From each start, keep estimating the untried neighbour that promises most, until that stops paying."""
    rows: list[dict] = []
    seen: set[str | None] = {None}
    for start, links in space.starts():
        opposed = {Parameter(p.rhs, "~", p.lhs) for p in space.required if p.op == "~"}
        queue = [(0.0, "start", -1, frozenset(links - space.forbidden - opposed) | space.required)]
        record, idle = np.inf, 0
        while queue and idle < PATIENCE:
            _, move, parent, current = heapq.heappop(queue)
            if (text := space.syntax(current)) in seen or text is None:
                continue
            seen.add(text)
            model = complete(parse(text))
            at = [space.names.index(v) for v in model.observed]
            solution = Solution(model, space.sample.to_numpy()[at][:, at], space.n, quick=True)
            criterion = solution.chisq - solution.df * np.log(space.n)
            row = {"start": start, "move": move, "parent": parent, "chisq": solution.chisq, "df": solution.df}
            row |= {"criterion": criterion, "idle_cost": space.idle_cost(model)}
            rows.append(row | {"admissible": not solution.problem, "model": text})
            record, idle = (criterion, 0) if criterion < record - 1e-3 else (record, idle + 1)
            for change, move, neighbour in space.moves(current, solution) if solution.converged else ():
                heapq.heappush(queue, (round(criterion + change, 4), move, len(rows) - 1, neighbour))
    return pd.DataFrame(
        rows,
        columns=["start", "move", "parent", "chisq", "df", "criterion", "idle_cost", "admissible", "model"],
    )


def search(
    frame: pd.DataFrame,
    *,
    variables: Sequence[str] | None = None,
    required: Arrows = (),
    forbidden: Arrows = (),
    labels: Mapping[str, str] | None = None,
) -> Search:
    """Search for a model of a result list, by the criterion chi-square - df ln n.

    It starts from the best path model, a regression, one to three factors (``xi1``...), and a factor with
    causes. It then adds arrows by modification index and drops them by Wald test. Exogenous columns always
    covary freely. ``rank`` causes nothing but ``qrel``, and ``qrel`` nothing at all. The chosen model's
    p-value flatters it: see `held_out`.

    Parameters
    ----------
    frame : (rows, variables)
    variables : 2 to 20 columns, all of which are in every model
        By default, all but ``qrel`` and those of term pairs (``c12``, ``d12``...).
    required, forbidden : the expert's arrows in lavaan syntax, such as ``"rank ~ x1"`` or ``["x1 ~~ x2"]``
        An arrow is only itself: forbidding ``rank ~ x1`` leaves ``rank ~~ x1`` and indirect routes open.
    labels : as for `fit`
    """
    if variables is None:
        variables = [v for v in frame.columns if not re.fullmatch(r"qrel|[cd]\d\d+", str(v))]
    names = list(dict.fromkeys(variables))
    if not 2 <= len(names) <= MAX_VARIABLES:
        raise ValueError(f"The search takes 2 to {MAX_VARIABLES} variables, not {len(names)}.")
    if odd := [v for v in names if not (isinstance(v, str) and re.fullmatch(NAME, v))]:
        raise ValueError(f"{odd[0]!r} cannot be a name in a formula. Rename it, and give the text in labels.")
    sample, n = moments(frame, names, labels or {})
    if n < (most := len(names) * (len(names) + 1) // 2):
        raise ValueError(f"The list is too short: {n} rows, for models of up to {most} free parameters.")
    steps = _explore(_Space(pd.DataFrame(sample, names, names), n, required, forbidden))
    eligible = steps[steps["admissible"].astype(bool) & (steps["df"] >= 1)]
    # With x1 and x2 unrelated, "length ~ x1 + x2" pays for their covariance. Turning an arrow round would shed
    # that and others, and win for no better reason, so such leads do not count.
    fair = eligible["criterion"] - eligible["idle_cost"]
    eligible = eligible[fair <= fair.min() + NEAR]
    fits: dict[int, Fit] = {}
    for row, criterion in eligible["criterion"].round(3).sort_values(kind="stable").items():
        known = [f.criterion for f in fits.values()]
        if known and criterion > known[0] + NEAR:
            break
        if all(abs(criterion - other) > 2e-3 for other in known):
            candidate = fit(steps.at[row, "model"], frame[names], labels=labels)
            fits |= {row: candidate} if candidate.admissible else {}
            steps.at[row, "admissible"] = candidate.admissible
    steps["chosen"], row = False, next(iter(fits), -1)
    while row >= 0:
        steps.at[row, "chosen"], row = True, steps.at[row, "parent"]
    ranked = list(fits.values())
    return Search(ranked[0] if ranked else None, ranked[1:], steps)
