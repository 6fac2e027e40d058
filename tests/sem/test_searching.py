"""The search and the comparisons, on planted models."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ltrnb import sem

# Each variable's causes, in causal order, and the model in lavaan syntax. "f" is never observed.
WORLDS = {
    "chain": (
        {"x1": {}, "x2": {"x1": 0.6}, "x3": {"x2": 0.6}, "rank": {"x3": -0.6}},
        "x2 ~ x1; x3 ~ x2; rank ~ x3",
    ),
    "unrelated causes": (
        {"x1": {}, "x2": {}, "x3": {}, "length": {"x1": 0.6, "x2": 0.6}, "rank": {"length": 0.5, "x3": -0.6}},
        "length ~ x1 + x2; rank ~ length + x3",
    ),
    "factor": ({"f": {}} | {v: {"f": 0.9} for v in ("x1", "x2", "x3", "rank")}, "f =~ x1 + x2 + x3 + rank"),
    "factor with causes": (
        {"x1": {}, "x2": {}, "f": {"x1": 0.7, "x2": 0.7}} | {v: {"f": 0.8} for v in ("x3", "x4", "rank")},
        "f =~ x3 + x4 + rank; f ~ x1 + x2",
    ),
}


def simulate(kind, seed=0, n=2000):
    rng, columns = np.random.default_rng(seed), {}
    for name, causes in WORLDS[kind][0].items():
        columns[name] = rng.normal(size=n) + sum(size * columns[cause] for cause, size in causes.items())
    return pd.DataFrame(columns).drop(columns="f", errors="ignore")


def paths(fit):
    """(cause, effect) of every free or unit path."""
    rows = fit.estimates.query("op != '~~' and est != 0")
    return {(r.lhs, r.rhs) if r.op == "=~" else (r.rhs, r.lhs) for r in rows.itertuples()}


@pytest.mark.parametrize("kind", WORLDS)
def test_a_planted_model_or_its_equivalent_is_found(kind):
    def found(frame):
        truth, best = sem.fit(WORLDS[kind][1], frame), sem.search(frame).best
        return all(abs(best.measures[name] - truth.measures[name]) < 0.01 for name in ("df", "chisq"))

    assert sum(found(simulate(kind, seed)) for seed in range(10)) >= 9


def test_the_bare_criterion_prefers_a_reversed_arrow_to_unrelated_causes():
    """The reason for ``idle_cost``."""
    frame = simulate("unrelated causes").assign(x4=np.random.default_rng(9).normal(size=2000))
    frame["rank"] -= frame["x4"]
    truth = sem.fit("length ~ x1 + x2; rank ~ length + x3 + x4", frame)
    reverse = sem.fit("length ~ x2; x1 ~ length + x2; rank ~ length + x3 + x4; rank ~~ 0*x1", frame)
    assert reverse.criterion < truth.criterion - 2
    assert paths(sem.search(frame).best) == paths(truth)


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_whatever_is_returned_keeps_the_rules(seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(200, 5)) @ (np.eye(5) + rng.normal(size=(5, 5)) * (rng.random((5, 5)) < 0.3))
    frame = pd.DataFrame(rows, columns=["rank", "length", "x1", "x2", "x3"])
    result = sem.search(frame, required="rank ~ x1", forbidden=["rank ~ x2"])
    assert len(result.steps) and result.steps["chosen"].any() == (result.best is not None)
    for fit in [result.best, *result.rivals] if result.best else []:
        assert (
            fit.admissible and fit.measures["df"] >= 1 and 0 <= fit.criterion - result.best.criterion <= 2.01
        )
        assert ("x1", "rank") in paths(fit) and ("x2", "rank") not in paths(fit)
        assert not any(cause == "rank" for cause, _ in paths(fit))


def test_no_model_is_an_answer():
    result = sem.search(simulate("chain")[["x3", "rank"]], required="rank ~ x3")
    assert result.best is None and "no identified, admissible model" in repr(result)


def test_rank_cannot_be_required_to_cause_a_feature():
    with pytest.raises(ValueError, match="never cause"):
        sem.search(simulate("chain"), required="x1 ~ rank")


def test_rivals_are_ranked_only_on_the_same_variables_and_rows():
    frame = simulate("chain")
    fits = {"factor": sem.fit("f =~ x1 + x2 + x3 + rank", frame), "true": sem.fit(WORLDS["chain"][1], frame)}
    assert list(sem.compare(fits).index) == ["true", "factor"]
    with pytest.raises(ValueError, match="different variables"):
        sem.compare(fits | {"small": sem.fit("rank ~ x3", frame)})
    with pytest.raises(ValueError, match="different rows"):
        sem.compare(fits | {"half": sem.fit(WORLDS["chain"][1], frame[:1000])})


def test_the_held_out_half_exposes_a_structure_that_only_the_first_half_has():
    frame = simulate("chain")
    assert sem.held_out(frame).measures["rmsea"] < 0.05
    second = np.array_split(np.random.default_rng(0).permutation(len(frame)), 2)[1]
    frame.loc[second, "rank"] += frame.loc[second, "x1"]
    assert sem.held_out(frame).n == 1000 and sem.held_out(frame).measures["pvalue"] < 1e-6


def test_a_survey_keeps_a_list_that_it_cannot_search():
    table = sem.survey({"good": simulate("chain"), "flat": simulate("chain").assign(x1=0)})
    assert table["admissible"].tolist() == [True, False] and "never varies" in table.at["flat", "reason"]


def test_pooling_removes_differences_between_queries_and_small_groups_are_declined():
    frame = simulate("chain", n=300).assign(qrel=np.arange(300) < 4)
    shifted = frame.assign(x3=10 * frame["x3"] + 50, rank=frame["rank"] + 9)
    pooled = sem.pool([frame, shifted])
    assert pooled["x3"].corr(pooled["rank"]) == pytest.approx(frame["x3"].corr(frame["rank"]))
    groups = sem.fit_each("rank ~ x3", dict(list(pooled.groupby("qrel"))))
    assert groups["admissible"].tolist() == [True, False] and "Too few rows: 8" in groups["reason"].iloc[1]


def test_exploratory_factors_find_the_planted_loadings():
    loadings = sem.efa(simulate("factor", n=20_000), 1)
    np.testing.assert_allclose(loadings["xi1"], 0.9 / np.hypot(0.9, 1), atol=0.02)
